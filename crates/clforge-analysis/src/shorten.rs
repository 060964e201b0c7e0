//! Calls with their long arguments cut, for where they are shown and not stored.

use clforge_api::{Text, Value};
use clforge_trace::{AnyCall, RawCall};

const MOST_ITEMS: usize = 32;

/// Each argument keeps about `most_bytes` of text.
pub fn shortened<'t>(call: &RawCall<'t, '_>, most_bytes: usize) -> AnyCall<'t> {
    let mut decoded = call.decode();
    decoded.args.iter_mut().for_each(|arg| shorten(arg, &mut { most_bytes }));
    decoded
}

fn shorten(value: &mut Value, room: &mut usize) {
    match value {
        Value::Text(text) if text.as_bytes().len() > *room => {
            let (whole, mut kept) = (text.as_bytes(), std::mem::take(room));
            let continues_a_character = |byte: u8| byte >> 6 == 0b10;
            while kept > 0 && continues_a_character(whole[kept]) {
                kept -= 1;
            }
            let rest = format!("... ({} bytes)", whole.len());
            *text = Text::from(&[&whole[..kept], rest.as_bytes()].concat()[..]);
        }
        Value::Text(text) => *room -= text.as_bytes().len(),
        Value::List(items) => {
            let count = items.len();
            items.truncate(MOST_ITEMS);
            items.iter_mut().for_each(|item| shorten(item, room));
            if count > MOST_ITEMS {
                items.push(Value::Text(Text::from(&*format!("... ({count} items)"))));
            }
        }
        _ => {}
    }
}
