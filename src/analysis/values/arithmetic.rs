//! Arithmetic and comparisons on facts, with Java's semantics.

use super::{Fact, Object};
use crate::ir::{BinaryOp, Compare, Cond, Num, UnaryOp};
use crate::program::Program;

fn any(num: Num) -> Fact {
    if matches!(num, Num::Long | Num::Double) { Fact::LONG } else { Fact::INT }
}

fn float(bits: i64) -> f32 {
    f32::from_bits(bits as u32)
}

fn double(bits: i64) -> f64 {
    f64::from_bits(bits as u64)
}

/// Which NaN comes out is up to the processor, so none is folded.
fn of_float(value: f32) -> Fact {
    if value.is_nan() { Fact::INT } else { exactly((value.to_bits() as i32).into()) }
}

fn of_double(value: f64) -> Fact {
    if value.is_nan() { Fact::LONG } else { exactly(value.to_bits() as i64) }
}

fn exactly(bits: i64) -> Fact {
    Fact::Range(bits, bits)
}

/// The range, unless it would wrap around.
fn fitting(low: i128, high: i128, outer: Fact) -> Fact {
    let range = i64::try_from(low).ok().zip(i64::try_from(high).ok()).map(|(low, high)| Fact::Range(low, high));
    range.filter(|range| range.is_within(outer)).unwrap_or(outer)
}

pub fn unary(op: UnaryOp, operand: Fact) -> Fact {
    use UnaryOp::*;
    let all = match op {
        IntToByte => Fact::Range(-0x80, 0x7f),
        IntToChar => Fact::Range(0, 0xffff),
        IntToShort => Fact::Range(-0x8000, 0x7fff),
        _ => any(op.signature().1),
    };
    let Fact::Range(x, high) = operand else { return Fact::Never };
    if x != high {
        return match op {
            IntToLong | LongToInt | IntToByte | IntToChar | IntToShort => fitting(x.into(), high.into(), all),
            NegInt | NegLong => fitting(-i128::from(high), -i128::from(x), all),
            _ => all,
        };
    }
    match op {
        NegInt => exactly((x as i32).wrapping_neg().into()),
        NegLong => exactly(x.wrapping_neg()),
        NotInt | NotLong => exactly(!x),
        NegFloat => of_float(-float(x)),
        NegDouble => of_double(-double(x)),
        IntToLong => operand,
        IntToFloat | LongToFloat => of_float(x as f32),
        IntToDouble | LongToDouble => of_double(x as f64),
        LongToInt => exactly((x as i32).into()),
        FloatToInt => exactly((float(x) as i32).into()),
        FloatToLong => exactly(float(x) as i64),
        FloatToDouble => of_double(float(x).into()),
        DoubleToInt => exactly((double(x) as i32).into()),
        DoubleToLong => exactly(double(x) as i64),
        DoubleToFloat => of_float(double(x) as f32),
        IntToByte => exactly((x as i8).into()),
        IntToChar => exactly((x as u16).into()),
        IntToShort => exactly((x as i16).into()),
    }
}

fn fold(op: BinaryOp, num: Num, x: i64, y: i64) -> Fact {
    use BinaryOp::*;
    macro_rules! real {
        ($x:expr, $y:expr) => {
            match op {
                Add => $x + $y,
                Sub => $x - $y,
                Mul => $x * $y,
                Div => $x / $y,
                _ => $x % $y,
            }
        };
    }
    let distance = y as u32 & if num == Num::Int { 31 } else { 63 };
    let bits = match (num, op) {
        (Num::Float, _) => return of_float(real!(float(x), float(y))),
        (Num::Double, _) => return of_double(real!(double(x), double(y))),
        (_, Div | Rem) if y == 0 => return any(num),
        (_, Add) => x.wrapping_add(y),
        (_, Sub) => x.wrapping_sub(y),
        (_, Mul) => x.wrapping_mul(y),
        (_, Div) => x.wrapping_div(y),
        (_, Rem) => x.wrapping_rem(y),
        (_, And) => x & y,
        (_, Or) => x | y,
        (_, Xor) => x ^ y,
        (_, Shl) => x << distance,
        (_, Shr) => x >> distance,
        (Num::Int, Ushr) => (x as u32 >> distance).into(),
        (_, Ushr) => (x as u64 >> distance) as i64,
    };
    exactly(if num == Num::Int { (bits as i32).into() } else { bits })
}

pub fn binary(op: BinaryOp, num: Num, left: Fact, right: Fact) -> Fact {
    use BinaryOp::*;
    let (Fact::Range(a, b), Fact::Range(c, d)) = (left, right) else { return Fact::Never };
    if a == b && c == d {
        return fold(op, num, a, c);
    }
    let (all, mask) = (any(num), if num == Num::Int { 31 } else { 63 });
    let [a, b, c, d] = [a, b, c, d].map(i128::from);
    let (low, high) = match op {
        _ if !num.is_integral() => return all,
        Add => (a + c, b + d),
        Sub => (a - d, b - c),
        Mul => ((a * c).min(a * d).min(b * c).min(b * d), (a * c).max(a * d).max(b * c).max(b * d)),
        Div if c > 0 => ((a / c).min(a / d), (b / c).max(b / d)),
        Rem if c > 0 => (a.clamp(1 - d, 0), b.clamp(0, d - 1)),
        And if a >= 0 && c >= 0 => (0, b.min(d)),
        And if a >= 0 || c >= 0 => (0, if a >= 0 { b } else { d }),
        Or | Xor if a >= 0 && c >= 0 => {
            (if op == Or { a.max(c) } else { 0 }, (b.max(d) as u128 + 1).next_power_of_two() as i128 - 1)
        }
        Shl if c == d => (a << (c & mask), b << (c & mask)),
        Shr | Ushr if c == d && (op == Shr || a >= 0) => (a >> (c & mask), b >> (c & mask)),
        Ushr if c == d && c & mask != 0 => (0, ((1 << (mask + 1)) - 1) >> (c & mask)),
        _ => return all,
    };
    fitting(low, high, all)
}

pub fn compare(compare: Compare, left: Fact, right: Fact) -> Fact {
    let (Fact::Range(a, b), Fact::Range(c, d)) = (left, right) else { return Fact::Never };
    let order = match compare.operand() {
        Num::Long => return Fact::Range(a.cmp(&d) as i64, b.cmp(&c) as i64),
        _ if a != b || c != d => return Fact::Range(-1, 1),
        Num::Float => float(a).partial_cmp(&float(c)),
        _ => double(a).partial_cmp(&double(c)),
    };
    exactly(
        order.map_or(if matches!(compare, Compare::FloatL | Compare::DoubleL) { -1 } else { 1 }, |order| order as i64),
    )
}

/// The outcome of a test, if the facts settle it.
pub fn decide(program: &Program, cond: Cond, left: Fact, right: Fact) -> Option<bool> {
    let are_equal = match (left, right) {
        (Fact::Range(a, b), Fact::Range(c, d)) if !matches!(cond, Cond::Eq | Cond::Ne) => {
            return (cond.holds(a, d) == cond.holds(b, c)).then(|| cond.holds(a, d));
        }
        (Fact::Range(a, b), Fact::Range(c, d)) => (b < c || d < a || a == b && c == d).then_some(a == c)?,
        (Fact::NULL, Fact::NULL) => true,
        (Fact::Ref { object: a, may_be_null: m }, Fact::Ref { object: b, may_be_null: n }) => {
            if a == b && a.is_unique() && !m && !n {
                true
            } else {
                (!(m && n) && are_distinct(program, a, b)).then_some(false)?
            }
        }
        _ => return None,
    };
    Some(are_equal == (cond == Cond::Eq))
}

fn are_distinct(program: &Program, a: Object, b: Object) -> bool {
    match (a.ty(program), b.ty(program)) {
        (Some((x, true)), Some((y, true))) => x != y || a != b && a.is_unique() && b.is_unique(),
        (x, y) => x.is_none() || y.is_none(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A range and a value in it, often near an edge.
    fn sample(wide: bool) -> impl Strategy<Value = (Fact, i64)> {
        let edge = prop::sample::select(if wide {
            vec![i64::MIN, 0, 64, i64::MAX]
        } else {
            vec![i32::MIN.into(), 0, 32, i32::MAX.into()]
        });
        let number = (edge, -40i64..40)
            .prop_map(move |(edge, step)| if wide { edge.wrapping_add(step) } else { ((edge + step) as i32).into() });
        ([number.clone(), number.clone(), number], proptest::bool::ANY).prop_map(|(mut three, single)| {
            three.sort_unstable();
            (if single { exactly(three[1]) } else { Fact::Range(three[0], three[2]) }, three[1])
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn ranges_hold_every_result((wide, (left, x), (right, y)) in proptest::bool::ANY.prop_flat_map(|wide| (Just(wide), sample(wide), sample(wide)))) {
            let num = if wide { Num::Long } else { Num::Int };
            for &op in BinaryOp::ALL.iter().filter(|op| y != 0 || !matches!(op, BinaryOp::Div | BinaryOp::Rem)) {
                prop_assert!(fold(op, num, x, y).is_within(binary(op, num, left, right)), "{op:?}");
            }
            for &op in UnaryOp::ALL.iter().filter(|op| op.signature().0 == num) {
                prop_assert!(unary(op, exactly(x)).is_within(unary(op, left)), "{op:?}");
            }
            for &cond in Cond::ALL {
                prop_assert_ne!(decide(&Program::new(1), cond, left, right), Some(!cond.holds(x, y)));
            }
        }
    }
}
