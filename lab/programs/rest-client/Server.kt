package lab

import com.google.protobuf.Struct
import com.google.protobuf.Value
import okhttp3.Interceptor
import okhttp3.Protocol
import okhttp3.Response
import okhttp3.ResponseBody.Companion.toResponseBody
import okio.Buffer

/** Answers every request itself, so that no connection is ever made. */
object Server : Interceptor {
    override fun intercept(chain: Interceptor.Chain): Response {
        val request = chain.request()
        val sent = Buffer().also { request.body?.writeTo(it) }
        val answer = when (request.url.pathSegments[0]) {
            "products" -> products(request.url.queryParameter("from")!!.toInt()).toByteArray()
            "echo" -> sent.readByteArray()
            "orders" -> """{"number":${request.header("Number")},"order":${sent.readUtf8()}}""".toByteArray()
            "status" -> Struct.newBuilder()
                .putFields("open", Value.newBuilder().setBoolValue(true).build())
                .putFields("load", Value.newBuilder().setNumberValue(0.5).build())
                .build().toByteArray()
            else -> null
        }
        return Response.Builder().request(request).protocol(Protocol.HTTP_1_1)
            .code(if (answer == null) 404 else 200).message(if (answer == null) "No ${request.url.encodedPath}" else "OK")
            .body((answer ?: ByteArray(0)).toResponseBody()).build()
    }

    private fun products(from: Int) = (from until from + 8).joinToString(prefix = """{"next":${from + 8},"items":[""", postfix = "]}") {
        val shelf = listOf("", ""","shelf":"GARDEN"""", ""","shelf":"misc"""")[it % 3]
        """{"id":$it,"display_name":"item $it","cents":"${it + 1}.25"$shelf,"tags":[{"label":"t${it % 5}"}]}"""
    }
}
