//! Each device rule, on both sides of the last API level that needs it.

use super::{lowered, parse};
use crate::codegen::devices::Devices;
use crate::codegen::workarounds;
use crate::dex::Code;
use crate::dex::code::{Insn, Operand};
use crate::dex::opcodes::{self, *};
use crate::ir::{BinaryOp, Compare, UnaryOp};

const MUL: u8 = BinaryOp::Mul as u8;

/// The shape is gone up to `last_api`, and there above it, which shows that the source provokes it.
#[track_caller]
fn avoided_up_to(last_api: u32, source: &str, has_shape: impl Fn(&Code) -> bool) {
    let (old, new) = (lowered(source, last_api), lowered(source, last_api + 1));
    assert!(!has_shape(&old), "{old:#?}");
    assert!(has_shape(&new), "not provoked: {new:#?}");
}

/// A method whose values `v0`, `v1`... are locals of these types, since arguments' registers are seldom reused.
fn with_locals(types: &[&str], returns: &str, code: &str) -> String {
    let define = |(n, ty)| format!("v{n} = get-static Other.field{n}: {ty}\n");
    format!("fn f() -> {returns} {{\n{}{code}\n}}", types.iter().enumerate().map(define).collect::<String>())
}

fn any(code: &Code, test: impl Fn(&Insn) -> bool) -> bool {
    code.insns.iter().any(test)
}

fn overwrites_first_operand(insn: &Insn) -> bool {
    insn.regs.count > 1 && insn.reg(0) == insn.reg(1)
}

fn has(opcode: u8) -> impl Fn(&Code) -> bool {
    move |code| any(code, |insn| insn.opcode == opcode)
}

fn lacks(opcode: u8) -> impl Fn(&Code) -> bool {
    move |code| !has(opcode)(code)
}

#[test]
fn dalvik_gets_no_not() {
    let source = "fn f(v0: int) -> int {\n v1 = not.int v0\n return v1\n}";
    avoided_up_to(20, source, has(NEG_INT + UnaryOp::NotInt as u8));
}

#[test]
fn dalvik_compares_longs_into_another_register() {
    let source = &with_locals(&["long", "long"], "int", "v2 = cmp.long v0, v1\n return v2");
    let is_compare = |insn: &Insn| insn.opcode == CMPL_FLOAT + Compare::Long as u8;
    let overlaps = |insn: &Insn| [1, 2].iter().any(|&n| (insn.reg(n)..insn.reg(n) + 2).contains(&insn.reg(0)));
    avoided_up_to(20, source, |code| any(code, |insn| is_compare(insn) && overlaps(insn)));
}

#[test]
fn this_keeps_its_register() {
    let (loads, stores): (String, String) =
        (1..=16).map(|n| (format!("v{n} = get v0, Main.x: int\n"), format!("put-static v{n}, Other.y: int\n"))).unzip();
    let source = &format!("field Main.x: int\nfn Main.f(v0) {{\n{loads}{stores} return\n}}");
    avoided_up_to(22, source, |code| {
        any(code, |insn| insn.opcode == IGET && insn.reg(0) == u32::from(code.registers - 1))
    });
}

#[test]
fn no_constant_parts_a_comparison_from_its_branch() {
    let source = "fn f(v0: long, v1: long, v9: int) -> int {
        v2 = cmp.long v0, v1
        if.lt v2, 0 b1 b2
    b1:
        v3 = mul.int v9, 100000
        return v3
    b2:
        v4 = add.int v9, 100000
        return v4
    }";
    avoided_up_to(22, source, |code| {
        let at = code.insns.iter().position(|insn| (CMPL_FLOAT..IF_EQ).contains(&insn.opcode)).unwrap();
        !(IF_EQ..AGET).contains(&code.insns[at + 1].opcode)
    });
}

#[test]
fn products_take_three_registers() {
    let source = "fn f(v0: int, v1: int) -> int {\n v2 = mul.int v0, v1\n return v2\n}";
    avoided_up_to(22, source, has(ADD_INT_2ADDR + MUL));
}

#[test]
fn a_product_does_not_overwrite_only_its_second_operand() {
    let source =
        &with_locals(&["float", "float"], "float", "v2 = mul.float v0, v1\n v3 = add.float v0, v2\n return v3");
    let is_bad = |insn: &Insn| insn.opcode == ADD_FLOAT + MUL && insn.reg(0) == insn.reg(2);
    avoided_up_to(22, source, |code| any(code, is_bad));
}

#[test]
fn long_to_int_writes_another_register() {
    let source = &with_locals(&["long"], "int", "v1 = long-to-int v0\n return v1");
    avoided_up_to(22, source, |code| any(code, overwrites_first_operand));
}

#[test]
fn a_constant_index_is_never_a_copy() {
    let source = "fn f(v0: int[], v1: int) -> int {
        aput.narrow v0, 100000, v1
        if.eq v1, 0 b1 b2
    b1:
        goto b2
    b2:
        v2 = phi b0 100000, b1 v1
        v3 = aget.narrow v0, v2
        aput.narrow v0, 100000, v3
        return v3
    }";
    let code = lowered(source, 21);
    let mut constants = Vec::new();
    for insn in &code.insns {
        assert!(insn.opcode != MOVE || !constants.contains(&insn.reg(1)), "{code:#?}");
        constants.retain(|&register| opcodes::result_width(insn.opcode) == 0 || register != insn.reg(0));
        constants.extend((CONST_4..CONST_WIDE_16).contains(&insn.opcode).then(|| insn.reg(0)));
    }
    assert!(any(&code, |insn| insn.operand == Operand::Literal(100_000)));
}

#[test]
fn a_handler_that_leads_to_a_loop_test_starts_with_nop() {
    let source = "fn native g()
    fn f(v0: int) {
        goto b1
    b1:
        if.eq v0, 0 b3 b2
    b2:
        invoke.static g() catch any b4
        goto b3
    b4:
        goto b1
    b3:
        return
    }";
    avoided_up_to(22, source, lacks(NOP));
}

#[test]
fn a_forwarding_constructor_gets_a_spare_register() {
    let source = "fn native Base.<init>(v0, v1: double, v2: double, v3: Object)
    class Point extends Base
    fn Point.<init>(v0, v1: double, v2: double, v3: Object) {
        invoke.direct Base.<init>(v0, v1: double, v2: double, v3: Object)
        return
    }";
    avoided_up_to(22, source, |code| code.registers == code.ins);
}

#[test]
fn an_endless_loop_is_not_empty() {
    assert!(has(NOP)(&lowered("fn f() {\n goto b1\nb1:\n goto b1\n}", 21)));
}

#[test]
fn long_results_do_not_half_overlap_their_operands() {
    let code = "put-static v0, Other.field0: int\n v2 = neg.long v1\n return v2";
    let source = &with_locals(&["int", "long"], "long", code);
    let is_bad = |insn: &Insn| (1..insn.regs.count.into()).any(|n| insn.reg(n).abs_diff(insn.reg(0)) == 1);
    avoided_up_to(23, source, |code| any(code, is_bad));
}

#[test]
fn filled_arrays_hold_only_what_the_device_can_take() {
    let source = |element: &str, given: &str| {
        format!("fn f(v0: {given}) -> Object {{\n v1 = filled-array v0, v0 {element}[]\n return v1\n}}")
    };
    avoided_up_to(18, &source("String", "String"), has(FILLED_NEW_ARRAY));
    avoided_up_to(23, &source("Object", "String"), has(FILLED_NEW_ARRAY));
    avoided_up_to(34, &source("Number", "Integer"), has(FILLED_NEW_ARRAY));
}

#[test]
fn a_loop_does_not_open_with_a_long_product_and_sum() {
    let source = "fn f(v0: long, v1: long, v2: int) -> long {
        goto b1
    b1:
        v3 = phi b0 v0, b1 v5
        v4 = mul.long v3, v1
        v5 = add.long v4, v1
        if.eq v2, 0 b1 b2
    b2:
        return v5
    }";
    avoided_up_to(23, source, lacks(INVOKE_VIRTUAL_RANGE + 3));
}

#[test]
fn many_calls_to_itself_get_a_handler() {
    let source = format!("fn f(v0: int) {{\n{} return\n}}", "invoke.static f(v0: int)\n".repeat(5));
    avoided_up_to(23, &source, |code| code.tries.is_empty());
}

#[test]
fn that_handler_spares_the_register_of_this() {
    for parameters in ["v0", "v0, v1: int"] {
        let calls = format!("invoke.virtual Main.f({parameters})\n").repeat(5);
        let code = lowered(&format!("fn Main.f({parameters}) {{\n{calls} return\n}}"), 22);
        let handler = &code.insns[code.tries[0].handlers[0].1 as usize];
        let this = u32::from(code.registers - code.ins);
        assert_eq!(code.insns[0].reg(0), this);
        assert!(handler.reg(0) != this && handler.reg(0) < code.registers.into(), "{code:#?}");
    }
}

#[test]
fn no_jump_lands_on_a_goto() {
    let source = "fn native g()
    fn f(v0: int) {
        if.eq v0, 0 b1 b2
    b1:
        goto b3
    b2:
        invoke.static g()
        goto b3
    b3:
        invoke.static g()
        if.lt v0, 0 b1 b2
    }";
    let code = lowered(source, 23);
    code.insns.iter().for_each(|insn| insn.for_each_target(|to| assert_ne!(code.insns[to as usize].opcode, GOTO)));
}

#[test]
fn a_wide_element_does_not_overwrite_its_array() {
    let source = &with_locals(&["long[]"], "long", "v1 = aget.wide v0, 0\n return v1");
    avoided_up_to(27, source, |code| any(code, overwrites_first_operand));
}

#[test]
fn a_new_string_is_constructed_in_the_register_where_it_was_made() {
    let (parameters, uses): (String, String) =
        (1..20).map(|n| (format!(", v{n}: int"), format!("invoke.static g(v{n}: int)\n"))).unzip();
    let source = format!(
        "fn native g(v0: int)
        fn f(v0: char[]{parameters}) -> String {{
            v30 = new String
            {uses}
            invoke.direct String.<init>(v30, v0: char[], v1: int, v19: int)
            {uses}
            return v30
        }}"
    );
    let code = lowered(&source, 24);
    let first = |opcodes: &[u8]| code.insns.iter().find(|insn| opcodes.contains(&insn.opcode)).unwrap().reg(0);
    assert_eq!(first(&[NEW_INSTANCE]), first(&[INVOKE_VIRTUAL + 2, INVOKE_VIRTUAL_RANGE + 2]), "{code:#?}");
}

#[test]
fn each_caught_type_has_its_own_move_exception() {
    let source = "fn native g()
    fn f() -> Object {
        invoke.static g() catch Error b2 RuntimeException b2
        goto b1
    b1:
        return null
    b2:
        v0 = caught
        return v0
    }";
    avoided_up_to(28, source, |code| code.tries[0].handlers[0].1 == code.tries[0].handlers[1].1);
}

#[test]
fn a_type_test_does_not_write_the_source_of_the_move_before_it() {
    for (min_api, count) in [(28, 3), (29, 2)] {
        let (program, body) = parse("fn f() {\n return\n}", min_api);
        let insns =
            vec![Insn::new(MOVE_OBJECT, &[0, 1], Operand::None), Insn::new(INSTANCE_OF, &[1, 0], Operand::None)];
        let mut code = Code { insns, ..Code::default() };
        workarounds::apply(&program, body.method, &mut code);
        assert_eq!(code.insns.len(), count);
    }
}

#[test]
fn a_class_that_the_device_may_lack_is_cast_to_the_return_type() {
    let source = |class: &str| format!("fn f(v0: {class}) -> Exception {{\n return v0\n}}");
    avoided_up_to(32, &source("android.net.http.HttpException"), lacks(CHECK_CAST));
    assert!(lacks(CHECK_CAST)(&lowered(&source("java.io.IOException"), 21)));
}

#[test]
fn methods_of_object_are_not_called_through_an_interface() {
    let source = "fn f(v0: Runnable) -> int {\n v1 = invoke.interface Runnable.hashCode(v0) -> int\n return v1\n}";
    avoided_up_to(33, source, has(INVOKE_VIRTUAL + 4));
}

#[test]
fn a_type_test_that_cannot_hold_is_folded_at_every_level() {
    let source = "fn f(v0: String) -> boolean {\n v1 = instance-of v0, Integer\n return v1\n}";
    assert!(lacks(INSTANCE_OF)(&lowered(source, 40)));
}

#[test]
fn an_object_is_locked_only_once_at_a_time() {
    let locks = |inner: &str| {
        let enter = format!("monitor-enter v0\n monitor-enter {inner}");
        let source =
            format!("fn f(v0: Object, v1: Object) {{\n{enter}\n monitor-exit {inner}\n monitor-exit v0\n return\n}}");
        lowered(&source, 30).insns.iter().filter(|insn| [MONITOR_ENTER, MONITOR_EXIT].contains(&insn.opcode)).count()
    };
    assert_eq!((locks("v0"), locks("v1")), (2, 4));
}

#[test]
fn some_code_is_not_inlined_for_old_devices() {
    let cases = [
        (22, "Main", "v1 = get-static android.os.Build$VERSION.SDK_INT: int"),
        (22, "Main", "invoke.static sun.misc.Unsafe.getUnsafe() -> sun.misc.Unsafe"),
        (35, "Shape", "v1 = invoke.virtual int[].clone(v0) -> Object"),
    ];
    for (last_api, class, instruction) in cases {
        let source = format!("interface Shape\nfn f(v0: int[]) {{\n {instruction}\n return\n}}");
        for min_api in [last_api, last_api + 1] {
            let (program, body) = parse(&source, min_api);
            let class = program.names.find_type(format!("L{class};").as_bytes()).unwrap();
            assert_eq!(Devices { min_api }.can_inline(&program, &body, class), min_api > last_api, "{instruction}");
        }
    }
}

#[test]
fn limits_lift_at_the_first_level_without_the_bug() {
    let at = |min_api| Devices { min_api };
    assert_eq!([25, 26].map(|level| at(level).max_types()), [1 << 15, 1 << 16]);
    assert_eq!([30, 31].map(|level| at(level).can_share_code()), [false, true]);
    assert_eq!([23, 24].map(|level| at(level).can_mix_monitors()), [false, true]);
}
