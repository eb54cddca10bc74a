//! Resource quantities such as `500m` and `1.5Gi`: their arithmetic and their canonical spelling.

use std::{cmp::Ordering, fmt, iter::Sum, ops, str::FromStr};

use crate::{Str, Value};

const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANO: i128 = 1_000_000_000;
/// Enough digits for the largest 64-bit amount in nano units, and few enough to fit an `i128`.
const MAX_DIGITS: usize = 36;

/// An amount. It compares by value, whatever its notation; sums saturate near 10^29.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Quantity {
    digits: i128,
    /// The power of ten that `digits` is multiplied by. Never below -9.
    exponent: i32,
    notation: Notation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Notation {
    #[default]
    Decimal,
    Binary,
    Scientific,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum QuantityError {
    #[error("quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'")]
    Syntax,
    #[error("unable to parse quantity's suffix")]
    Suffix,
}

/// A quantity's text, taken apart.
struct Spelling<'a> {
    negative: bool,
    whole: &'a str,
    fraction: &'a str,
    notation: Notation,
    /// Of 1024 in binary notation, else of ten.
    power: i32,
}

impl<'a> Spelling<'a> {
    fn read(text: &'a str) -> Result<Spelling<'a>, QuantityError> {
        let digits = |text: &'a str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let (whole, rest) = digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), digits);
        let after_letters = suffix.trim_start_matches(|letter| "eEinumkKMGTP".contains(letter));
        if text.is_empty() || !digits(after_letters.strip_prefix(['+', '-']).unwrap_or(after_letters)).1.is_empty() {
            return Err(QuantityError::Syntax);
        }
        let place = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix).map(|place| place as i32);
        let (notation, power) = match (place(&DECIMAL_SUFFIXES), place(&BINARY_SUFFIXES)) {
            (Some(place), _) => (Notation::Decimal, place * 3 - 9),
            (_, Some(place)) => (Notation::Binary, place),
            _ => {
                let power = suffix.strip_prefix(['e', 'E']).and_then(|power| power.parse::<i32>().ok());
                (Notation::Scientific, power.ok_or(QuantityError::Suffix)?.clamp(-(1 << 30), 1 << 30))
            }
        };
        Ok(Spelling {
            negative: text.starts_with('-'),
            whole: whole.trim_start_matches('0'),
            fraction,
            notation,
            power,
        })
    }

    fn quantity(&self) -> Quantity {
        let kept = if self.notation == Notation::Binary { MAX_DIGITS / 2 + 1 } else { MAX_DIGITS };
        let (mut digits, mut count, mut is_inexact) = (0_i128, 0, false);
        for part in [self.whole, self.fraction] {
            for digit in part.as_bytes() {
                count += usize::from(count > 0 || *digit != b'0');
                match count <= kept {
                    true => digits = digits * 10 + i128::from(digit - b'0'),
                    false => is_inexact |= *digit != b'0',
                }
            }
        }
        digits += i128::from(is_inexact);
        let mut exponent = count.saturating_sub(kept) as i32 - self.fraction.len() as i32;
        match self.notation {
            Notation::Binary => digits <<= 10 * self.power,
            _ => exponent += self.power,
        }
        let mut quantity = Quantity { digits, exponent, notation: self.notation }.rounded_up(-9);
        if self.notation == Notation::Binary && quantity.nanos() > i128::from(i64::MAX) * NANO {
            quantity = Quantity { digits: i64::MAX.into(), exponent: 0, ..quantity };
        }
        Quantity { digits: if self.negative { -quantity.digits } else { quantity.digits }, ..quantity }
    }

    /// The real server keeps a text that looks canonical to its quick test, so `1.500` and `+1` stay as they are.
    fn passes_for_canonical(&self) -> bool {
        let exponent = self.power - self.fraction.len() as i32;
        let zeros = self.whole.bytes().chain(self.fraction.bytes()).rev().take_while(|digit| *digit == b'0').count();
        let length = self.whole.len() + self.fraction.len();
        match self.notation {
            Notation::Binary => {
                let is_small = length as i32 + self.power * 3 < 15;
                is_small && self.fraction.is_empty() && self.whole.parse::<u64>().is_ok_and(|whole| whole % 8 != 0)
            }
            _ => !self.whole.is_empty() && length <= 18 && exponent >= -9 && exponent % 3 == 0 && zeros < 3,
        }
    }
}

impl Quantity {
    /// The quantity in a decoded object. What is absent is zero.
    pub fn of(value: &Value) -> Quantity {
        value.str().parse().unwrap_or_default()
    }

    /// Whether `text` is one of the many, such as `250m` and `64Mi`, that are canonical at a glance.
    pub fn is_plainly_canonical(text: &str) -> bool {
        let ([digits @ .., b'K' | b'M' | b'G' | b'T', b'i'] | [digits @ .., b'm' | b'k' | b'M' | b'G' | b'T'] | digits) =
            text.as_bytes();
        matches!(digits, [b'1'..=b'9'] | [b'1'..=b'9', b'0'..=b'9'] | [b'1'..=b'9', b'0'..=b'9', b'0'..=b'9'])
    }

    /// How the real server writes `text` back, rounded up to a multiple of ten to the power `precision`.
    pub fn canonical(text: &str, precision: i32) -> Result<Str, QuantityError> {
        let spelling = Spelling::read(text)?;
        let exact = spelling.quantity();
        let rounded = exact.rounded_up(precision);
        let keeps_text = exact.exponent >= precision && spelling.passes_for_canonical();
        Ok(if keeps_text { text.into() } else { smol_str::format_smolstr!("{rounded}") })
    }

    pub fn from_nanos(nanos: i128) -> Quantity {
        Quantity { digits: nanos, exponent: -9, notation: Notation::Decimal }
    }

    pub fn nanos(self) -> i128 {
        self.digits.saturating_mul(10_i128.saturating_pow((self.exponent + 9).unsigned_abs()))
    }

    /// Thousandths, rounded away from zero.
    pub fn millis(self) -> i128 {
        self.rounded_up(-3).nanos() / 1_000_000
    }

    /// Whole units, rounded away from zero.
    pub fn units(self) -> i128 {
        self.rounded_up(0).nanos() / NANO
    }

    /// The integer, if it was written without decimal places. To CEL, `1.0` and `1000m` are no integers.
    pub fn as_int(self) -> Option<i64> {
        self.units().try_into().ok().filter(|_| self.exponent >= 0)
    }

    /// Adds a multiple of another amount, keeping the decimal places of the finer one.
    pub fn plus(self, other: Quantity, factor: i128) -> Quantity {
        let sum = Quantity::from_nanos(self.nanos().saturating_add(other.nanos().saturating_mul(factor)));
        sum.rounded_up(self.exponent.min(other.exponent).min(0))
    }

    pub fn is_zero(self) -> bool {
        self.digits == 0
    }

    pub fn is_negative(self) -> bool {
        self.digits < 0
    }

    pub fn is_whole(self) -> bool {
        self.rounded_up(0) == self
    }

    fn rounded_up(self, exponent: i32) -> Quantity {
        if self.exponent >= exponent {
            return self;
        }
        let unit = 10_u128.saturating_pow(exponent.abs_diff(self.exponent));
        let digits = self.digits.unsigned_abs().div_ceil(unit) as i128 * self.digits.signum();
        Quantity { digits, exponent, ..self }
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Quantity, QuantityError> {
        Spelling::read(text).map(|spelling| spelling.quantity())
    }
}

impl From<i64> for Quantity {
    fn from(units: i64) -> Quantity {
        Quantity { digits: units.into(), ..Quantity::default() }
    }
}

impl From<Quantity> for Value {
    fn from(quantity: Quantity) -> Value {
        quantity.to_string().into()
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_zero() {
            return formatter.write_str("0");
        }
        if self.notation == Notation::Binary && self.is_whole() && self.units().abs() >= 1024 {
            let power = (self.units().trailing_zeros() as usize / 10).min(BINARY_SUFFIXES.len() - 1);
            return write!(formatter, "{}{}", self.units() >> (10 * power), BINARY_SUFFIXES[power]);
        }
        let (mut digits, mut exponent) = (self.digits, self.exponent);
        while digits % 10 == 0 {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        let padding = exponent.rem_euclid(3);
        write!(formatter, "{digits}{}", &"00"[..padding as usize])?;
        match (self.notation, exponent - padding) {
            (_, 0) => Ok(()),
            (Notation::Scientific, exponent) => write!(formatter, "e{exponent}"),
            // Past the largest suffix the real server writes the digits alone.
            (_, exponent) => formatter.write_str(DECIMAL_SUFFIXES.get((exponent / 3 + 3) as usize).unwrap_or(&"")),
        }
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Quantity) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Quantity) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Quantity) -> Ordering {
        let common = self.exponent.min(other.exponent);
        let scaled =
            |side: &Quantity| side.digits.saturating_mul(10_i128.saturating_pow(side.exponent.abs_diff(common)));
        scaled(self).cmp(&scaled(other))
    }
}

/// A sum takes the notation of its first term that is not zero.
impl ops::Add for Quantity {
    type Output = Quantity;

    fn add(self, other: Quantity) -> Quantity {
        let notation = if self.is_zero() { other.notation } else { self.notation };
        Quantity { notation, ..Quantity::from_nanos(self.nanos().saturating_add(other.nanos())) }
    }
}

impl ops::Sub for Quantity {
    type Output = Quantity;

    fn sub(self, other: Quantity) -> Quantity {
        ops::Add::add(self, Quantity { digits: other.digits.saturating_neg(), ..other })
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Quantity>>(terms: I) -> Quantity {
        terms.fold(Quantity::default(), ops::Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_plainly_canonical_is_canonical() {
        let suffixes = || DECIMAL_SUFFIXES.iter().chain(&BINARY_SUFFIXES);
        let texts = (0..1100).flat_map(|number| suffixes().map(move |suffix| format!("{number}{suffix}")));
        let plain: Vec<_> = texts.filter(|text| Quantity::is_plainly_canonical(text)).collect();
        assert!(plain.iter().any(|text| text == "256Mi"));
        plain.iter().for_each(|text| assert_eq!(Quantity::canonical(text, -3).unwrap(), *text));
    }

    #[test]
    fn quantities_take_their_canonical_form() {
        let cases = [
            ("0.5", "500m"),
            ("2000m", "2"),
            ("1000M", "1G"),
            ("1024Mi", "1Gi"),
            ("1.5Gi", "1536Mi"),
            ("0.5Ki", "512"),
            ("1e3", "1e3"),
            ("12e4", "120e3"),
            ("-0.0000000001", "-1n"),
            ("1.500", "1.500"),
            ("100Ei", "9223372036854775807"),
            ("1e-2000000000", "1e-9"),
        ];
        for (sent, stored) in cases {
            assert_eq!(Quantity::canonical(sent, -9).unwrap(), stored, "{sent}");
        }
    }

    #[test]
    fn quantities_compare_by_value() {
        let quantity = |text: &str| text.parse::<Quantity>().unwrap();
        assert_eq!(quantity("1Ki"), quantity("1.024k"));
        assert!(quantity("1e100") > quantity("9E"));
        assert_eq!((quantity("1Gi") + quantity("512Mi")).to_string(), "1536Mi");
    }
}
