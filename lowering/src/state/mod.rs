//! Reruns that cost what changed.
//!
//! Each index has a base on disk, and each source a log of what its chunks gave. The dataflow carries only the
//! change since then. A commit adds new files and then switches the manifest by one rename.

mod block;
mod cancel;
mod choices;
mod faults;
mod folder;
mod job;
mod logbook;
mod manifest;
mod memo;
mod migrate;
mod outputs;
mod resume;
mod sources;
mod surveys;

pub use folder::{Folder, JobSummary};
pub use job::{Reuse, SavedJob};
pub use logbook::{LogEntries, Logbook};
pub use manifest::JobRecord;
pub use memo::{Diary, MemoUser, user_functions};
pub use outputs::names as output_names;
pub use resume::{Resumption, join_index_name, own_index_name};
