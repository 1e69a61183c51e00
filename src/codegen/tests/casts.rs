//! What is added so that ART's verifier infers types that are strong enough.

use super::lowered;
use crate::dex::opcodes::*;

fn opcodes(source: &str) -> Vec<u8> {
    lowered(source, 21).insns.iter().map(|insn| insn.opcode).collect()
}

fn count(opcode: u8, source: &str) -> usize {
    opcodes(source).into_iter().filter(|&each| each == opcode).count()
}

/// A method in which `v4` joins three arguments of these types.
fn joining([a, b, c]: [&str; 3], returns: &str, code: &str) -> String {
    format!(
        "interface Pet
        class Animal
        class Cat extends Animal implements Pet
        class Dog extends Animal implements Pet
        fn f(v0: {a}, v1: {b}, v2: {c}, v3: int) -> {returns} {{
            switch v3, 0 b1, 1 b2, b3
        b1:
            goto b3
        b2:
            goto b3
        b3:
            v4 = phi b0 v0, b1 v1, b2 v2
            {code}
        }}"
    )
}

#[test]
fn the_element_of_an_array_that_needed_a_cast_is_cast_too() {
    let source = "fn f(v0: Object, v1: Object[]) -> String {\n v2 = aget.ref v0, 0\n return v2\n}";
    assert_eq!(count(CHECK_CAST, source), 2);
}

#[test]
fn two_kinds_of_array_join_only_as_arrays_of_their_interface() {
    let casts = |types, returns| count(CHECK_CAST, &joining(types, returns, "return v4"));
    assert_eq!(casts(["Pet[]", "Cat[]", "Dog[]"], "Pet[]"), 2);
    assert_eq!(casts(["Pet[]", "Cat[]", "Cat[]"], "Pet[]"), 0);
    assert_eq!(casts(["Animal[]", "Cat[]", "Dog[]"], "Animal[]"), 0);
}

#[test]
fn a_type_test_that_could_weaken_its_operand_stands_apart_from_its_branch() {
    let is_apart = |operand: &str, tested: &str| {
        let code = format!("v5 = instance-of v4, {tested}\n if.eq v5, 0 b4 b5\n b4:\n return 3\n b5:\n return 4");
        opcodes(&joining([operand; 3], "int", &code)).windows(2).any(|pair| pair == [INSTANCE_OF, NOP])
    };
    for (operand, tested) in [("Cat", "Animal"), ("Cat", "int[]"), ("Cat[]", "String"), ("Pet[]", "Cat[]")] {
        assert!(is_apart(operand, tested), "{operand} for {tested}");
    }
    for (operand, tested) in [("Animal", "Cat"), ("Animal", "Pet"), ("Pet", "Animal"), ("Object", "int[]")] {
        assert!(!is_apart(operand, tested), "{operand} for {tested}");
    }
}

#[test]
fn a_result_is_cast_if_the_device_may_lack_any_class_that_went_into_it() {
    let casts = |class| count(CHECK_CAST, &joining(["Exception", class, "Exception"], "Exception", "return v4"));
    assert_eq!(["android.net.http.HttpException", "missing.Trouble", "java.io.IOException"].map(casts), [1, 1, 0]);

    let array = "fn f(v0: android.net.http.HttpException[]) -> Exception[] {\n return v0\n}";
    assert_eq!(count(CHECK_CAST, array), 1);

    let caught = "fn native g()
    fn f() -> Exception {
        invoke.static g() catch android.net.http.HttpException b2 java.io.IOException b2
        goto b1
    b1:
        return null
    b2:
        v0 = caught
        return v0
    }";
    assert_eq!(count(CHECK_CAST, caught), 1);
}

#[test]
fn null_is_not_cast_to_a_return_type_that_the_device_may_lack() {
    let tests = |returns: &str| {
        let source = format!("fn f(v0: android.net.http.NetworkException) -> {returns} {{\n return v0\n}}");
        assert_eq!(count(CHECK_CAST, &source), 1);
        opcodes(&source).into_iter().filter(|opcode| (IF_EQZ..AGET).contains(opcode)).count()
    };
    assert_eq!(["android.net.http.HttpException", "Exception"].map(tests), [1, 0]);
}
