//! Regular expressions in Go's syntax.
//!
//! The `regex` crate's differs: its `\d`, `\w`, `\s` and `\b` are Unicode, `&&` and `[` mean something inside a
//! class, a stray `{` is an error and `\Q` is unknown. So a pattern is checked and respelled in one cheap pass, and
//! compiled only when a value first meets it.

use std::{fmt::Write, sync::OnceLock};

use regex::{Regex, RegexBuilder};

use crate::Str;

const MAX_REPEAT: u32 = 1000;
const MAX_NESTING: usize = 100;
const MAX_COMPILED_BYTES: usize = 128 << 20;

#[derive(Clone)]
pub(crate) struct Pattern {
    source: Str,
    respelled: String,
    /// `None` for the rare pattern that is too large to compile. It matches nothing.
    compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    /// The error is Go's.
    pub fn new(source: &str) -> Result<Pattern, String> {
        let mut reader = Reader { source, rest: source, out: String::with_capacity(source.len() * 2) };
        reader.read().map_err(|(fault, part)| format!("error parsing regexp: {fault}: `{part}`"))?;
        Ok(Pattern { source: source.into(), respelled: reader.out, compiled: OnceLock::new() })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    fn regex(&self) -> Option<&Regex> {
        self.compiled
            .get_or_init(|| RegexBuilder::new(&self.respelled).size_limit(MAX_COMPILED_BYTES).build().ok())
            .as_ref()
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex().is_some_and(|regex| regex.is_match(text))
    }

    pub fn find_all<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        self.regex().into_iter().flat_map(|regex| regex.find_iter(text)).map(|found| found.as_str())
    }
}

/// What is wrong, and with which part of the pattern.
type Fault<'s> = (&'static str, &'s str);

struct Reader<'s> {
    source: &'s str,
    rest: &'s str,
    out: String,
}

/// What an escape stands for.
enum Escape {
    Character(char),
    Class(String),
}

impl<'s> Reader<'s> {
    fn take(&mut self) -> Option<char> {
        let first = self.rest.chars().next()?;
        self.rest = &self.rest[first.len_utf8()..];
        Some(first)
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// What has been read since `mark` was the rest.
    fn since(&self, mark: &'s str) -> &'s str {
        &mark[..mark.len() - self.rest.len()]
    }

    fn literal(&mut self, character: char) {
        if character.is_ascii_alphanumeric() {
            self.out.push(character);
        } else {
            let _ = write!(self.out, "\\x{{{:x}}}", u32::from(character));
        }
    }

    fn read(&mut self) -> Result<(), Fault<'s>> {
        let (mut depth, mut has_operand, mut last_repeat) = (0, false, None);
        while !self.rest.is_empty() {
            let mark = self.rest;
            if self.repetition()? {
                match last_repeat.replace(mark) {
                    Some(earlier) => return Err(("invalid nested repetition operator", self.since(earlier))),
                    None if !has_operand => return Err(("missing argument to repetition operator", self.since(mark))),
                    None => continue,
                }
            }
            let first = self.take().unwrap_or_default();
            (has_operand, last_repeat) = (!matches!(first, '(' | '|'), None);
            match first {
                '(' if depth == MAX_NESTING => return Err(("expression nests too deeply", self.source)),
                '(' => depth += usize::from(self.group(mark)?),
                ')' if depth == 0 => return Err(("unexpected )", self.source)),
                ')' => (depth, _) = (depth - 1, self.out.push(')')),
                '|' | '^' | '$' | '.' => self.out.push(first),
                '[' => self.class(mark)?,
                '\\' => self.escaped(mark)?,
                _ => self.literal(first),
            }
        }
        if depth == 0 { Ok(()) } else { Err(("missing closing )", self.source)) }
    }

    /// Reads `*`, `+`, `?` or a count, if one is next. A brace that starts no count is a literal.
    fn repetition(&mut self) -> Result<bool, Fault<'s>> {
        let mark = self.rest;
        if let Some(after) = mark.strip_prefix('{') {
            let (count, rest) = after.split_at(after.bytes().take_while(|byte| b"0123456789,".contains(byte)).count());
            let (least, most) = count.split_once(',').unwrap_or((count, count));
            let number =
                |digits: &str| digits.parse::<u32>().ok().filter(|_| digits == "0" || !digits.starts_with('0'));
            let most = number(if most.is_empty() { least } else { most });
            let (Some(least), Some(most), Some(rest)) = (number(least), most, rest.strip_prefix('}')) else {
                return Ok(false);
            };
            self.rest = rest;
            if least > most || most > MAX_REPEAT {
                return Err(("invalid repeat count", self.since(mark)));
            }
        } else if mark.starts_with(['*', '+', '?']) {
            self.take();
        } else {
            return Ok(false);
        }
        self.skip("?");
        self.out += self.since(mark);
        Ok(true)
    }

    /// Reads what follows `(`, and tells whether it opens a group. Captures are of no use here.
    fn group(&mut self, mark: &'s str) -> Result<bool, Fault<'s>> {
        if self.skip("?P<") || self.skip("?<") {
            let (name, rest) = self.rest.split_once('>').ok_or(("invalid named capture", mark))?;
            self.rest = rest;
            if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                return Err(("invalid named capture", self.since(mark)));
            }
        } else if self.skip("?") {
            self.rest = self.rest.trim_start_matches(['i', 'm', 's', 'U', '-']);
            let (end, flags) = (self.take(), self.since(mark));
            if !matches!(end, Some(':' | ')')) || flags[..flags.len() - 1].ends_with('-') {
                return Err(("invalid or unsupported Perl syntax", flags));
            }
            self.out += if flags == "(?)" { "" } else { flags };
            return Ok(end == Some(':'));
        }
        self.out += "(?:";
        Ok(true)
    }

    /// Reads what follows a backslash outside a class.
    fn escaped(&mut self, mark: &'s str) -> Result<(), Fault<'s>> {
        if self.skip("Q") {
            let quoted;
            (quoted, self.rest) = self.rest.split_once("\\E").unwrap_or((self.rest, ""));
            quoted.chars().for_each(|character| self.literal(character));
        } else if self.skip("b") || self.skip("B") || self.skip("A") || self.skip("z") {
            let anchor = self.since(mark);
            let _ = write!(self.out, "(?-u:{anchor})");
        } else {
            match self.escape(mark)? {
                Escape::Character(character) => self.literal(character),
                Escape::Class(class) => self.out += &class,
            }
        }
        Ok(())
    }

    fn escape(&mut self, mark: &'s str) -> Result<Escape, Fault<'s>> {
        let letter = self.take().ok_or(("trailing backslash at end of expression", ""))?;
        let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
        let character = match letter {
            'd' | 'D' => return Ok(Escape::Class(format!("[{negation}0-9]"))),
            'w' | 'W' => return Ok(Escape::Class(format!("[{negation}0-9A-Za-z_]"))),
            's' | 'S' => return Ok(Escape::Class(format!("[{negation}\\t\\n\\f\\r ]"))),
            'p' | 'P' => {
                let name = self.argument(1).unwrap_or_default();
                let (name, is_negated) = name.strip_prefix('^').map_or((name, false), |name| (name, true));
                let class = format!("\\{}{{{name}}}", if is_negated == (letter == 'p') { 'P' } else { 'p' });
                let is_known = Regex::new(&class).is_ok();
                return is_known
                    .then_some(Escape::Class(class))
                    .ok_or(("invalid character class range", self.since(mark)));
            }
            'x' => self.argument(2).and_then(|hex| u32::from_str_radix(hex, 16).ok()).and_then(char::from_u32),
            '0'..='7' => {
                let more = self.rest.bytes().take(2).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
                self.rest = &self.rest[more..];
                // One digit alone would be a backreference.
                let code = u32::from_str_radix(&self.since(mark)[1..], 8).ok().filter(|_| letter == '0' || more > 0);
                code.and_then(char::from_u32)
            }
            _ => match "a tnvfr".find(letter).filter(|_| letter != ' ') {
                Some(index) => Some(char::from(7 + index as u8)),
                None => letter.is_ascii().then_some(letter).filter(|letter| !letter.is_ascii_alphanumeric()),
            },
        };
        character.map(Escape::Character).ok_or(("invalid escape sequence", self.since(mark)))
    }

    /// Reads `{text}`, or else this many bytes.
    fn argument(&mut self, length: usize) -> Option<&'s str> {
        let argument;
        (argument, self.rest) =
            if self.skip("{") { self.rest.split_once('}')? } else { self.rest.split_at_checked(length)? };
        Some(argument)
    }

    /// Reads what follows `[`.
    fn class(&mut self, start: &'s str) -> Result<(), Fault<'s>> {
        let opening = if self.skip("^") { "[^" } else { "[" };
        self.out += opening;
        let mut is_first = true;
        while std::mem::take(&mut is_first) || !self.skip("]") {
            let mark = self.rest;
            if let Some((name, rest)) = mark.strip_prefix("[:").and_then(|rest| rest.split_once(":]")) {
                self.rest = rest;
                let known = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
                if !known.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
                    return Err(("invalid character class range", self.since(mark)));
                }
                self.out += self.since(mark);
                continue;
            }
            match self.member(start)? {
                Escape::Class(class) => self.out += &class,
                Escape::Character(low) if !self.rest.starts_with("-]") && self.skip("-") => match self.member(start)? {
                    Escape::Character(high) if low <= high => {
                        self.literal(low);
                        self.out.push('-');
                        self.literal(high);
                    }
                    _ => return Err(("invalid character class range", self.since(mark))),
                },
                Escape::Character(only) => self.literal(only),
            }
        }
        self.out.push(']');
        Ok(())
    }

    fn member(&mut self, class: &'s str) -> Result<Escape, Fault<'s>> {
        let mark = self.rest;
        match self.take().ok_or(("missing closing ]", class))? {
            '\\' => self.escape(mark),
            character => Ok(Escape::Character(character)),
        }
    }
}
