# protobuf-lite finds a message's fields by names that the message spells, and allocates only messages.
-explainreflection allocateInstance,getDeclaredField,getDeclaredFields,getDeclaredMethods,getMethod
    class **.protobuf.UnsafeUtil, **.protobuf.MessageSchema, **.protobuf.GeneratedMessageLite
-reaches class * extends **.GeneratedMessageLite

# toString prints whatever has a getter and a setter.
-explainreflection getDeclaredMethods class **.protobuf.MessageLiteToString
-reaches class * extends **.GeneratedMessageLite { *** get*(); *** has*(); *** set*(...); }
