//! Info queries: one protocol for each kind of value.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use clforge_api::FromBytes;
use clforge_api::schema::{Content, Decoder, Part};
use clforge_sys::{self as sys, cl_icd_dispatch};

use crate::answer::{Answer, Item};
use crate::building::Reading;
use crate::call::Call;
use crate::events::Sealed;
use crate::{Address, Encode, Group, Key, Platform, PlatformInfo, Result, Status, Value};

/// What a query takes: a typed name such as `DeviceInfo::NAME`, which fixes the type of the answer;
/// a `DeviceInfo` chosen at run time, which gives a [`Value`]; or [`Undecoded`], which gives bytes.
///
/// Only this crate implements it.
pub trait InfoName<G>: Copy {
    /// The type of the answer.
    type Output;

    /// What the query takes besides the name, for those that take anything.
    type Input: Encode + ?Sized;

    #[doc(hidden)]
    fn name(self) -> G;

    #[doc(hidden)]
    fn answer(self, query: &mut Query<impl Ask>, _: Sealed) -> Result<Self::Output>;
}

/// Asks for the bytes of an answer, whatever its type.
#[derive(Clone, Copy, Debug)]
pub struct Undecoded<G>(pub G);

/// Calls the driver with a name, the room for the value, the value and the place for its size.
pub trait Ask: FnMut(u64, usize, *mut c_void, *mut usize) -> i32 {}

impl<F: FnMut(u64, usize, *mut c_void, *mut usize) -> i32> Ask for F {}

/// A query in progress.
pub struct Query<'a, F> {
    pub(crate) call: Call<'a>,
    name: u64,
    ask: F,
    /// A list that depends on an input is as long as the room for it, so it cannot be measured.
    has_input: bool,
}

/// # Safety
/// `ask` must pass its arguments to a query of the group `G`, and nothing else.
#[inline]
pub unsafe fn run<G: Group, K: InfoName<G>>(
    call: Call,
    key: K,
    has_input: bool,
    ask: impl Ask,
) -> Result<K::Output> {
    let mut query = Query { call, name: key.name().bits(), ask, has_input };
    key.answer(&mut query, Sealed).map_err(|error| error.about(key.name()))
}

impl Call<'_> {
    /// For a name that makes the driver follow what may be dangling.
    #[allow(dead_code, reason = "a registry may have no such name")]
    #[inline]
    pub fn refuse_name(self, asked: impl Group, refused: u64, why: &str) -> Result<()> {
        if asked.bits() != refused {
            return Ok(());
        }
        Err(self.invalid(&format!("{asked} can only be asked for through `sys`. {why}")))
    }
}

/// Zeroed bytes that are aligned for any answer.
struct Block {
    words: Vec<u64>,
    size: usize,
}

impl Block {
    fn bytes(&self) -> &[u8] {
        // SAFETY: the words are initialised, and cover `size` bytes.
        unsafe { std::slice::from_raw_parts(self.words.as_ptr().cast(), self.size) }
    }
}

impl<F: Ask> Query<'_, F> {
    #[inline]
    pub(crate) fn fixed<T: Item>(&mut self) -> Result<T> {
        const ROOM: usize = 128;
        #[repr(C, align(8))]
        struct Aligned([MaybeUninit<u8>; ROOM]);

        if T::SIZE > ROOM {
            return self.sized();
        }
        let mut room = Aligned([MaybeUninit::uninit(); ROOM]);
        room.0[..T::SIZE].fill(MaybeUninit::new(0));
        // A few drivers leave the size alone.
        let mut size = T::SIZE;
        self.call.check((self.ask)(self.name, T::SIZE, room.0.as_mut_ptr().cast(), &mut size))?;
        if size == 0 && T::MAY_BE_EMPTY {
            room.0[..T::SIZE].fill(MaybeUninit::new(0));
        } else if size != T::SIZE {
            return Err(wrong_size(self.call.name, size));
        }
        // SAFETY: the first `SIZE` bytes were zeroed, and then written by the driver.
        Ok(T::read(unsafe { std::slice::from_raw_parts(room.0.as_ptr().cast(), T::SIZE) }))
    }

    pub(crate) fn sized<T: FromBytes>(&mut self) -> Result<T> {
        let block = self.block()?;
        T::from_bytes(block.bytes()).ok_or_else(|| wrong_size(self.call.name, block.size))
    }

    /// An answer can grow between the two calls, as a log does, so this tries a few times.
    fn block(&mut self) -> Result<Block> {
        let mut attempts = 4;
        loop {
            let mut size = 3 * size_of::<usize>();
            if !self.has_input {
                size = 0;
                self.call.check((self.ask)(self.name, 0, ptr::null_mut(), &mut size))?;
            }
            let mut block = Block { words: self.call.room(size.div_ceil(8), 0)?, size };
            if size == 0 {
                return Ok(block);
            }
            let status = (self.ask)(self.name, size, block.words.as_mut_ptr().cast(), &mut size);
            attempts -= 1;
            if attempts > 0 && (status == Status::INVALID_VALUE.raw() || size > block.size) {
                continue;
            }
            self.call.check(status)?;
            return if size > block.size {
                Err(wrong_size(self.call.name, size))
            } else {
                Ok(Block { size, ..block })
            };
        }
    }

    /// The driver writes each block without being told its size, so no build or other read may change the sizes.
    pub(crate) fn blobs(&mut self, sizes_name: u64) -> Result<Vec<Vec<u8>>> {
        let _alone = Reading::start(self.call)?;
        let name = std::mem::replace(&mut self.name, sizes_name);
        let sizes: Vec<usize> = self.sized()?;
        let blobs = sizes.into_iter().map(|size| self.call.room(size, 0));
        let mut blobs = blobs.collect::<Result<Vec<Vec<u8>>>>()?;
        let pointer =
            |blob: &mut Vec<u8>| if blob.is_empty() { ptr::null_mut() } else { blob.as_mut_ptr() };
        let mut pointers: Vec<*mut u8> = blobs.iter_mut().map(pointer).collect();
        if pointers.iter().any(|pointer| !pointer.is_null()) {
            let (size, value) = (size_of_val(&*pointers), pointers.as_mut_ptr().cast());
            self.call.check((self.ask)(name, size, value, ptr::null_mut()))?;
        }
        Ok(blobs)
    }

    pub(crate) fn strings(&mut self, name: impl Group) -> Result<Vec<String>> {
        if !matches!(content(name), Some(Content::Texts)) {
            return Err(self.call.invalid("this name's answer is no list of strings"));
        }
        let addresses: Vec<Address> = self.sized()?;
        let string = |address: &Address| {
            // SAFETY: this name's answer is an array of the driver's own strings.
            let text = unsafe { CStr::from_ptr(ptr::with_exposed_provenance(address.0 as usize)) };
            text.to_string_lossy().into_owned()
        };
        Ok(addresses.iter().filter(|address| address.0 != 0).map(string).collect())
    }
}

#[cold]
fn wrong_size(command: &'static str, size: usize) -> crate::Error {
    let why = format!("the driver's answer of {size} bytes does not fit the type");
    Call::on_loader(command).bad_answer(&why)
}

pub fn content<G: Group>(name: G) -> Option<Content> {
    name.constant().group().content(name.bits(), Part::Value)
}

impl<G: Group, T: Answer, I: Encode + ?Sized> InfoName<G> for Key<G, T, I> {
    type Output = T::Output;
    type Input = I;

    #[inline]
    fn name(self) -> G {
        self.untyped()
    }

    #[inline]
    fn answer(self, query: &mut Query<impl Ask>, _: Sealed) -> Result<T::Output> {
        T::fetch(self.untyped(), query)
    }
}

impl<G: Group> InfoName<G> for G {
    type Output = Value<'static>;
    type Input = [usize];

    fn name(self) -> G {
        self
    }

    fn answer(self, query: &mut Query<impl Ask>, _: Sealed) -> Result<Value<'static>> {
        Ok(match content(self) {
            Some(Content::Blobs(sizes)) => Value::List(
                query.blobs(sizes)?.iter().map(|blob| Value::Bytes(blob[..].into())).collect(),
            ),
            Some(Content::Texts) => Value::List(
                query.strings(self)?.iter().map(|text| Value::Text(text[..].into())).collect(),
            ),
            Some(content) => {
                let block = query.block()?;
                let value = Decoder::native().content(content, block.bytes(), &mut |_| None);
                value.ok_or_else(|| wrong_size(query.call.name, block.size))?
            }
            None => Value::Undecoded(query.block()?.bytes().into()),
        })
    }
}

impl<G: Group> InfoName<G> for Undecoded<G> {
    type Output = Vec<u8>;
    type Input = [usize];

    fn name(self) -> G {
        self.0
    }

    fn answer(self, query: &mut Query<impl Ask>, _: Sealed) -> Result<Vec<u8>> {
        match content(self.0) {
            Some(Content::Blobs(sizes)) => Ok(query.blobs(sizes)?.concat()),
            _ => Ok(query.block()?.bytes().to_vec()),
        }
    }
}

/// For the start of the run time, when no method can be called yet.
pub fn platform_text(
    loader: &cl_icd_dispatch,
    platform: Platform,
    key: Key<PlatformInfo, String>,
) -> Option<String> {
    let get = loader.clGetPlatformInfo?;
    // SAFETY: the platform is one that the loader has listed, and `run` gives sound buffers.
    let ask = |name, size, value, ret| unsafe { get(platform.raw(), name as _, size, value, ret) };
    // SAFETY: `ask` is the query of platforms.
    unsafe { run(Call::on_loader("clGetPlatformInfo"), key, false, ask) }.ok()
}

/// The first handle of an answer, without a reference. It finds an object's platform.
///
/// # Safety
/// `object` is live, and `name` is one of `get`'s whose answer is handles.
pub unsafe fn parent<Raw: Copy, Parent>(
    get: Option<unsafe extern "system" fn(Raw, u32, usize, *mut c_void, *mut usize) -> sys::cl_int>,
    command: &'static str,
    object: Raw,
    name: u32,
) -> Result<*mut Parent> {
    let call = Call::on_loader(command);
    let get = call.core(|_| get)?;
    // SAFETY: the caller vouches for the object, and `Query` gives sound buffers.
    let ask = |_, size, value, ret| unsafe { get(object, name, size, value, ret) };
    let handles: Vec<Address> = Query { call, name: name.into(), ask, has_input: false }.sized()?;
    let first = handles.first().filter(|first| first.0 != 0);
    let first = first.ok_or_else(|| call.bad_answer("an object belongs to no platform"))?;
    Ok(ptr::with_exposed_provenance_mut(first.0 as usize))
}
