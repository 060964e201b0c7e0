//! From the values of a group to their names, and back.

use std::fmt::{self, Write};

use super::{Content, Group, GroupKind, Member, Part};
use crate::version::{make_version, split_version};

impl Group {
    pub fn member(&self, value: u64) -> Option<&Member> {
        // Most groups count up from their first value, so that a search is rarely needed.
        let guess = value.wrapping_sub(self.members.first()?.value) as usize;
        let value_at = |index| self.members.get(index).map(|member: &Member| member.value);
        let first =
            match value_at(guess) == Some(value) && value_at(guess.wrapping_sub(1)) < Some(value) {
                true => guess,
                false => self.members.partition_point(|member| member.value < value),
            };
        self.members.get(first).filter(|member| member.value == value)
    }

    /// The type of the block that goes with `value`.
    pub fn content(&self, value: u64, part: Part) -> Option<Content> {
        let member = self.member(value)?;
        match part {
            Part::Value => member.content,
            Part::Input => member.input,
        }
    }

    pub fn write(&self, value: u64, out: &mut impl Write) -> fmt::Result {
        match (self.member(value), self.kind) {
            (Some(member), _) => out.write_str(&member.name),
            (None, GroupKind::Version) => {
                let [major, minor, patch] = split_version(value as u32);
                write!(out, "{major}.{minor}.{patch}")
            }
            (None, _) if value == 0 => out.write_char('0'),
            (None, GroupKind::Flags) => self.write_flags(value, out),
            (None, GroupKind::Enum) if self.primitive.is_signed() && value.cast_signed() < 0 => {
                write!(out, "{}", value.cast_signed())
            }
            (None, _) => write!(out, "{value:#x}"),
        }
    }

    /// Names of several bits come first, so that they are not spelled out bit by bit.
    fn write_flags(&self, mut rest: u64, out: &mut impl Write) -> fmt::Result {
        let widest_first = self.members.iter().rev().filter(|mask| mask.value.count_ones() > 1);
        let bits = self.members.iter().filter(|bit| bit.value.is_power_of_two());
        let mut separator = "";
        for value in widest_first.chain(bits).map(|member| member.value) {
            if let Some(member) = (rest & value == value).then(|| self.member(value)).flatten() {
                rest &= !value;
                out.write_str(separator)?;
                out.write_str(&member.name)?;
                separator = " | ";
            }
        }
        if rest == 0 { Ok(()) } else { write!(out, "{separator}{rest:#x}") }
    }

    /// Reads all that [`Self::write`] writes, and aliases and plain numbers too.
    pub fn parse(&self, text: &str) -> Option<u64> {
        match self.kind {
            GroupKind::Version => parse_version(text.trim()),
            GroupKind::Flags => {
                text.split('|').try_fold(0, |bits, word| Some(bits | self.parse_word(word)?))
            }
            _ => self.parse_word(text),
        }
    }

    fn parse_word(&self, word: &str) -> Option<u64> {
        let word = word.trim();
        if let Some(member) = self.members.iter().find(|member| member.name == word) {
            return Some(member.value);
        }
        let value = match word.strip_prefix("0x") {
            _ if word.contains('+') => return None,
            Some(digits) => u64::from_str_radix(digits, 16).ok()?,
            None if self.primitive.is_signed() => word.parse::<i64>().ok()?.cast_unsigned(),
            None => word.parse().ok()?,
        };
        (self.primitive.extend(value, size_of::<usize>()) == value).then_some(value)
    }
}

fn parse_version(text: &str) -> Option<u64> {
    let number = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
    let parts = text.split('.').map(number).collect::<Option<Vec<u32>>>()?;
    let parts = match parts[..] {
        [major, minor] => [major, minor, 0],
        [major, minor, patch] => [major, minor, patch],
        _ => return None,
    };
    let version = make_version(parts);
    (split_version(version) == parts).then_some(version.into())
}
