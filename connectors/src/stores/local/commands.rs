//! Carries out a script's commands: removing, copying and listing files, and running a shell.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};

use freshet_plan::RunError;
use freshet_plan::command::{Action, Command};

use super::LocalFiles;
use super::disk::{self, parent};
use super::listing;
use crate::location::{STANDARD, path_of, reason, unreadable, unwritable};
use crate::store::Store;
use crate::stores::spooled::Spooled;

type Result<T> = std::result::Result<T, RunError>;

pub fn perform(command: &Command) -> Result<()> {
    act(&command.action).map_err(|error| error.at(&command.span))
}

fn act(action: &Action) -> Result<()> {
    match action {
        Action::Remove { paths, must_exist, with_folders } => {
            existing(paths, *must_exist)?.iter().try_for_each(|path| remove(path, *with_folders))
        }
        Action::MakeFolders(paths) => paths.iter().try_for_each(|path| {
            let path = local(path)?;
            disk::make_folders(&path).map_err(cannot("make", &path))
        }),
        Action::Touch(paths) => paths.iter().try_for_each(|path| {
            let path = local(path)?;
            make_parent(&path).and_then(|()| disk::append(&path, &[])).map_err(cannot("make", &path))
        }),
        Action::Copy { from, to, may_replace } => transfer(from, to, *may_replace, "copy", copy),
        Action::Move { from, to } => {
            transfer(from, to, false, "move", |from, to| match fs::rename(from, to) {
                Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                    copy(from, to)?;
                    if from.is_dir() { fs::remove_dir_all(from) } else { fs::remove_file(from) }
                }
                outcome => outcome,
            })
        }
        Action::Concatenate { from, to } => concatenate(from, to.as_deref()),
        Action::List(paths) => print(&list(paths)?),
        Action::Print(line) => print(&format!("{line}\n")),
        Action::Shell(line) => shell(line, Stdio::inherit()).map(drop),
    }
}

fn cannot(verb: &str, path: &Path) -> impl Fn(io::Error) -> RunError {
    move |error| RunError::new(format!("cannot {verb} `{}`: {}", path.display(), reason(&error)))
}

fn local(location: &str) -> Result<PathBuf> {
    path_of(location).map(PathBuf::from).map_err(RunError::new)
}

fn existing(locations: &[String], must_exist: bool) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for location in locations {
        let found = listing::entries(&path_of(location).map_err(RunError::new)?)?;
        if must_exist && found.is_empty() {
            return Err(RunError::new(format!("`{location}` does not exist")));
        }
        paths.extend(found);
    }
    Ok(paths)
}

fn make_parent(path: &Path) -> io::Result<()> {
    disk::make_folders(parent(path))
}

fn remove(path: &Path, with_folders: bool) -> Result<()> {
    // A trailing slash would lead through a link.
    let path = path.components().as_path();
    let remove = || {
        if !fs::symlink_metadata(path)?.is_dir() {
            return fs::remove_file(path);
        }
        if !with_folders {
            return Err(io::Error::other("it is a folder; add `-r`"));
        }
        // An empty parameter easily turns a path into `/` or `.`.
        if std::env::current_dir()?.starts_with(path.canonicalize()?) {
            return Err(io::Error::other("it holds the working folder"));
        }
        fs::remove_dir_all(path)
    };
    remove()
        .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
        .map_err(cannot("remove", path))
}

fn transfer(
    from: &[String],
    to: &str,
    may_replace: bool,
    verb: &str,
    carry: impl Fn(&Path, &Path) -> io::Result<()>,
) -> Result<()> {
    let (sources, to) = (existing(from, true)?, local(to)?);
    if sources.len() > 1 && !to.is_dir() {
        return Err(RunError::new(format!(
            "cannot {verb} several files to `{}`: it is no folder",
            to.display()
        )));
    }
    sources.iter().try_for_each(|source| {
        let target = source.file_name().filter(|_| to.is_dir()).map_or(to.clone(), |name| to.join(name));
        let carry = || {
            if !may_replace && target.exists() {
                return Err(io::Error::other(format!("`{}` already exists", target.display())));
            }
            let nearest = std::path::absolute(&target)?.ancestors().find_map(|it| it.canonicalize().ok());
            if nearest.unwrap_or_default().starts_with(source.canonicalize()?) {
                return Err(io::Error::other(format!("`{}` lies within it", target.display())));
            }
            make_parent(&target).and_then(|()| carry(source, &target))?;
            disk::sync_folder(parent(&target))
        };
        carry().map_err(cannot(verb, source))
    })
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        // A file that is replaced keeps its permissions, and a new one gets those of the original.
        let mut original = File::open(from)?;
        let mode = original.metadata()?.mode() & 0o777;
        let mut copy = File::options().write(true).create(true).truncate(true).mode(mode).open(to)?;
        io::copy(&mut original, &mut copy)?;
        return disk::sync(&copy).and_then(|()| disk::close(copy));
    }
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let entry = entry?;
        if entry.file_type()?.is_symlink() {
            return std::os::unix::fs::symlink(fs::read_link(entry.path())?, to.join(entry.file_name()));
        }
        copy(&entry.path(), &to.join(entry.file_name()))
    })?;
    disk::sync_folder(to)
}

fn concatenate(from: &[String], to: Option<&str>) -> Result<()> {
    let to = to.map(local).transpose()?;
    let failed = |error| unwritable(to.as_deref().unwrap_or(Path::new(STANDARD)), &error);
    let upload =
        to.as_ref().map_or_else(|| Spooled::towards(None, None), |path| LocalFiles.replace(path, None));
    let mut upload = upload.map_err(failed)?;
    let mut buffer = vec![0; 64 << 10];
    for path in existing(from, true)? {
        for input in listing::files_under(path)? {
            let mut file = File::open(&input.path).map_err(|error| unreadable(&input.path, &error))?;
            while let count @ 1.. = file.read(&mut buffer).map_err(|error| unreadable(&input.path, &error))? {
                upload.write_all(&buffer[..count]).map_err(failed)?;
            }
        }
    }
    upload.commit().map_err(failed)
}

/// A line for each file or each entry of a folder: its path, a tab, and its size or `<dir>`.
fn list(locations: &[String]) -> Result<String> {
    let mut text = String::new();
    for path in existing(locations, true)? {
        let inside = || fs::read_dir(&path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>();
        let mut entries =
            if path.is_dir() { inside().map_err(cannot("list", &path))? } else { vec![path.clone()] };
        entries.sort();
        for entry in entries {
            let bytes = fs::symlink_metadata(&entry).map_err(cannot("list", &entry))?.len();
            let size = if entry.is_dir() { "<dir>".to_owned() } else { bytes.to_string() };
            text += &format!("{}\t{size}\n", entry.display());
        }
    }
    Ok(text)
}

fn print(text: &str) -> Result<()> {
    let printed = Spooled::towards(None, None)
        .and_then(|mut out| out.write_all(text.as_bytes()).and_then(|()| out.commit()));
    printed.map_err(|error| unwritable(Path::new(STANDARD), &error))
}

/// Runs the line with `bash`, as Pig does, or with `sh` where there is none. Gives its output if that is piped.
pub fn shell(line: &str, output: Stdio) -> Result<Vec<u8>> {
    let _ = io::stdout().flush();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let has_bash = std::env::split_paths(&path).any(|folder| folder.join("bash").is_file());
    let mut command = process::Command::new(if has_bash { "bash" } else { "/bin/sh" });
    command.args(["-c", line]).stdin(Stdio::null()).stdout(output).stderr(Stdio::inherit());
    let ended = command
        .output()
        .map_err(|error| RunError::new(format!("cannot start a shell: {}", reason(&error))))?;
    if ended.status.success() {
        return Ok(ended.stdout);
    }
    Err(RunError::new(format!("the command `{line}` failed ({})", ended.status)))
}
