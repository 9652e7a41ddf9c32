//! Writes and reads LEB128 integers, and bytes after their length. Callers check their input before they take from it.

#[inline]
pub fn put(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
pub fn take(bytes: &mut &[u8]) -> u64 {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = bytes[0];
        *bytes = &bytes[1..];
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return number;
        }
        shift += 7;
    }
}

/// For bytes that nobody has checked.
#[inline]
pub fn take_checked(bytes: &mut &[u8]) -> Option<u64> {
    const LONGEST: usize = 10;
    bytes.iter().take(LONGEST).any(|byte| *byte < 0x80).then(|| take(bytes))
}

#[inline]
pub fn put_signed(number: i64, out: &mut Vec<u8>) {
    put((number << 1 ^ number >> 63) as u64, out);
}

#[inline]
pub fn take_signed(bytes: &mut &[u8]) -> i64 {
    let zigzag = take(bytes);
    (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)
}

#[inline]
pub fn put_bytes(content: &[u8], out: &mut Vec<u8>) {
    put(content.len() as u64, out);
    out.extend_from_slice(content);
}

/// As [`put_bytes`], for the content that `write` appends.
#[inline]
pub fn put_with_length(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.push(0);
    write(out);
    match out.len() - start - 1 {
        len @ ..0x80 => out[start] = len as u8,
        len => {
            let mut prefix = Vec::new();
            put(len as u64, &mut prefix);
            out.splice(start..=start, prefix);
        }
    }
}

#[inline]
pub fn take_bytes<'a>(bytes: &mut &'a [u8]) -> &'a [u8] {
    let len = take(bytes) as usize;
    let (content, rest) = bytes.split_at(len);
    *bytes = rest;
    content
}
