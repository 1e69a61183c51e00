//! The checker accepts every allocation of random code, and rejects allocations that were spoilt.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::parse;
use crate::codegen::devices::Devices;
use crate::codegen::emit::Emitted;
use crate::codegen::{check, prepare, registers};
use crate::dex::Code;
use crate::dex::code::{Insn, Operand, Regs, Try};
use crate::dex::opcodes::*;
use crate::ir::{self, BinaryOp, Body, UnaryOp};
use crate::program::{Item, Program};

const SOURCE: &str = "fn native g(v0: int, v1: long, v2: int, v3: long) -> int
fn f(v0: int, v1: long) -> int {
    return 0
}";
const SUB: u8 = BinaryOp::Sub as u8;
const NEG_LONG: u8 = NEG_INT + UnaryOp::NegLong as u8;
const KINDS_OF_STEP: u8 = 16;

/// What to do, and three numbers that choose its variables or its target.
type Step = (u8, [u16; 3]);

/// Bytecode in which variable `n` is an int in register `3n` and a long in the next two. All stay live to the
/// end, and a branch or an exception may lead to any step, so that loops can be irreducible.
fn bytecode(program: &Program, variables: u16, steps: &[Step]) -> Code {
    let (int, long) = (|n: u16| n % variables * 3, |n: u16| n % variables * 3 + 1);
    let (spare, arguments) = (3 * variables, 3 * variables + 6);
    let plain = |opcode, registers: &[u16]| Insn::new(opcode, registers, Operand::None);
    let callee = program.method_ref(program.find_method("LMain;", "g", "(IJIJ)I").unwrap());
    let mut insns = Vec::new();
    for n in 0..variables {
        insns.push(Insn::new(ADD_INT_LIT16, &[int(n), arguments], Operand::Literal(n.into())));
        insns.push(plain(ADD_LONG, &[long(n), arguments + 1, arguments + 1]));
    }
    let (mut starts, mut guarded) = (Vec::new(), Vec::new());
    for &(kind, [a, b, c]) in steps {
        starts.push(insns.len() as u32);
        match kind {
            0 => insns.push(plain(ADD_INT + SUB, &[int(a), int(b), int(c)])),
            1 => insns.push(plain(ADD_LONG + SUB, &[long(a), long(b), long(c)])),
            2 => insns.push(plain(MOVE, &[int(a), int(b)])),
            3 => insns.push(plain(MOVE_WIDE, &[long(a), long(b)])),
            4 => insns.push(plain(NEG_INT + UnaryOp::LongToInt as u8, &[int(a), long(b)])),
            5 => insns.push(Insn::new(CONST_4, &[int(a)], Operand::Literal(i64::from(b % 3) * 1000))),
            6 | 7 => insns.push(Insn::new(IF_EQ, &[int(a), int(b)], Operand::Target(c.into()))),
            8 => insns.push(Insn::new(PACKED_SWITCH, &[int(a)], Operand::Cases([(0, b.into()), (1, c.into())].into()))),
            9 | 10 => {
                guarded.push((insns.len() as u32, c));
                insns.push(plain(DIV_INT, &[int(a), int(b), int(a / 2)]));
            }
            11 => insns.push(plain(NEG_LONG, &[long(a), long(b)])),
            12 | 13 => insns.push(plain(NEG_LONG, &[long(a), arguments + 1])),
            _ => {
                for (at, n) in [(spare, a), (spare + 3, b)] {
                    insns.extend([plain(MOVE, &[at, int(n)]), plain(MOVE_WIDE, &[at + 1, long(n / 2)])]);
                }
                guarded.extend((c % 2 == 0).then_some((insns.len() as u32, c / 2)));
                let call = Insn::new(INVOKE_VIRTUAL_RANGE + 3, &[], Operand::Item(Item::Method(callee)));
                insns.extend([Insn { regs: Regs::range(spare, 6), ..call }, plain(MOVE_RESULT, &[int(c)])]);
            }
        }
    }
    let start = |step: u32| starts[step as usize % starts.len()];
    insns.iter_mut().for_each(|insn| insn.map_targets(start));
    let guard = |(at, step): (u32, u16)| Try { range: at..at + 1, handlers: [(None, start(step.into()))].into() };
    let tries = guarded.into_iter().map(guard).collect();
    for n in 0..variables {
        insns.push(plain(NEG_INT + UnaryOp::LongToInt as u8, &[spare, long(n)]));
        insns.extend([plain(ADD_INT + SUB, &[0, 0, spare]), plain(ADD_INT + SUB, &[0, int(n), 0])]);
    }
    insns.push(plain(RETURN_VOID + 1, &[0]));
    Code { registers: arguments + 3, ins: 3, insns, tries, ..Code::default() }
}

fn lifted(min_api: u32, variables: u16, steps: &[Step]) -> (Program, Body) {
    let (program, template) = parse(SOURCE, min_api);
    let body = ir::lift(&program, template.method, &bytecode(&program, variables, steps)).unwrap();
    (program, body)
}

fn negates_into_half_of_the_operand(emitted: &Emitted) -> bool {
    let mut insns = emitted.blocks.iter().flatten().map(|emission| &emission.insn);
    insns.any(|insn| insn.opcode == NEG_LONG && insn.reg(0).abs_diff(insn.reg(1)) == 1)
}

#[test]
fn a_shared_copy_of_a_long_is_not_half_overwritten() {
    let ((program, mut body), devices) = (lifted(23, 90, &[(12, [92, 0, 0]), (2, [1, 1, 0])]), Devices { min_api: 23 });
    let types = prepare::prepare(&program, devices, &mut body).unwrap();
    assert!(!negates_into_half_of_the_operand(&registers::allocate(&program, devices, &body, &types).unwrap()));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn allocations_are_proved_and_a_wrong_operand_is_noticed(
        min_api in prop::sample::select(&[19, 23, 30]),
        variables in prop::sample::select(&[2, 4, 5, 6, 12, 90]),
        steps in prop::collection::vec((0..KINDS_OF_STEP, any::<[u16; 3]>()), 1..30),
        victim in any::<prop::sample::Index>(),
    ) {
        let ((program, mut body), devices) = (lifted(min_api, variables, &steps), Devices { min_api });
        let types = prepare::prepare(&program, devices, &mut body).unwrap();
        let mut emitted = registers::allocate(&program, devices, &body, &types).unwrap();
        prop_assert_eq!(check::check(&body, &emitted), Ok(()));
        prop_assert!(min_api > 23 || !negates_into_half_of_the_operand(&emitted));

        // The upper half of a long is no value of its own.
        let is_long = |insn: &Insn| [ADD_LONG, ADD_INT_2ADDR + (ADD_LONG - ADD_INT)].contains(&insn.opcode);
        let mut sums: Vec<_> = emitted.blocks.iter_mut().flatten().filter(|it| is_long(&it.insn)).collect();
        victim.get_mut(&mut sums).insn.regs.list[1] += 1;
        prop_assert!(check::check(&body, &emitted).is_err());
    }
}
