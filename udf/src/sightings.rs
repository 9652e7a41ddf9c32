//! What a child process says of the files that the user's code has looked at.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use freshet_plan::footprint::Sighting;

/// The kinds are `read` for a file or folder, `present` or `absent` for a path that was only asked about, and `hidden`, with
/// no path, for code that can read files unseen.
pub fn sighting(kind: &[u8], path: &[u8]) -> Sighting {
    let path = OsStr::from_bytes(path).into();
    match kind {
        b"read" => Sighting::Read(path),
        b"present" => Sighting::Probed(path, true),
        b"absent" => Sighting::Probed(path, false),
        _ => Sighting::Hidden,
    }
}
