//! Fetches a model from the Hugging Face hub into the cache that the hub's own clients use.

use std::error::Error;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use freshet_plan::http::{Client, Limits, Request, Response, Uri, header};
use indicatif::{ProgressBar, ProgressStyle};
use sha2::{Digest, Sha256};

use super::config::Config;
use super::{CONFIG, TOKENIZER, TOKENIZER_CONFIG, VOCABULARY, WEIGHTS};

type Fetched<T> = Result<T, Box<dyn Error>>;

/// How long the hub may be silent.
const PATIENCE: Duration = Duration::from_secs(60);

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str()))
}

/// The path in the variable, with the home folder for a leading `~`.
fn path(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(variable(name)?);
    path.strip_prefix("~").map_or(Some(path.clone()), |rest| Some(std::env::home_dir()?.join(rest)))
}

fn home() -> Option<PathBuf> {
    let caches = || path("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")))
}

fn cache() -> Option<PathBuf> {
    path("HF_HUB_CACHE").or_else(|| path("HUGGINGFACE_HUB_CACHE")).or_else(|| Some(home()?.join("hub")))
}

/// The user's token, from a variable or else from the file that `hf auth login` writes.
fn token() -> Option<String> {
    if is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
        return None;
    }
    let saved = || fs::read_to_string(path("HF_TOKEN_PATH").or_else(|| Some(home()?.join("token")))?).ok();
    let token = variable("HF_TOKEN").or_else(|| variable("HUGGING_FACE_HUB_TOKEN")).or_else(saved)?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

/// Whether it has the form `name` or `owner/name`.
pub fn is_id(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|it: char| it.is_ascii_alphanumeric())
            && part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
    };
    name.splitn(2, '/').all(is_part)
}

/// Commits and the tags of files become parts of paths.
fn is_hash(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The folder with the model's files, which is named by their commit. A complete copy in the cache is used without
/// asking the hub, so results do not change under a script, and a rerun needs no network.
pub fn snapshot(client: Client, id: &str) -> Result<PathBuf, String> {
    let cache = cache().ok_or("there is no home folder for the cache of models; set HF_HOME")?;
    let root = cache.join(format!("models--{}", id.replace('/', "--")));
    let commit = fs::read_to_string(root.join("refs/main")).unwrap_or_default();
    let known = root.join("snapshots").join(commit.trim());
    let has = |name| known.join(name).is_file();
    if is_hash(commit.trim()) && has(CONFIG) && has(WEIGHTS) && (has(TOKENIZER) || has(VOCABULARY)) {
        return Ok(known);
    }
    if is_on("HF_HUB_OFFLINE") || is_on("TRANSFORMERS_OFFLINE") {
        return Err(format!("it is not in {}, and HF_HUB_OFFLINE forbids a download", cache.display()));
    }
    let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
    endpoint.parse::<Uri>().map_err(|_| "HF_ENDPOINT is no valid URL")?;
    let hub = Hub { client, endpoint: endpoint.trim_end_matches('/'), id, root };
    hub.fetch_model().map_err(|why| {
        format!("it is not in {}, and downloading it from {} failed: {why}", cache.display(), hub.endpoint)
    })
}

struct Hub<'a> {
    client: Client,
    endpoint: &'a str,
    id: &'a str,
    root: PathBuf,
}

struct Listing {
    commit: String,
    /// The SHA-256 of a large file, or the Git hash of a small one.
    tag: String,
}

impl Hub<'_> {
    fn ask(&self, method: &str, url: &str, redirects: u32) -> Fetched<Response> {
        // A compressed answer would have another tag and length.
        let mut request = Request::builder().method(method).uri(url).header("Accept-Encoding", "identity");
        if let Some(token) = token() {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let limits = Limits { connect: PATIENCE / 4, silence: Some(PATIENCE), whole: None, redirects };
        Ok((self.client)(request.body(Vec::new())?, &limits)?)
    }

    fn fetch_model(&self) -> Fetched<PathBuf> {
        let commit = self.listing("main", CONFIG)?.ok_or("there is no such model")?.commit;
        let folder = self.root.join("snapshots").join(&commit);
        let fetch = |name| self.fetch(&commit, name, &folder);
        fetch(CONFIG)?;
        // The weights are large, so a model that cannot be run is refused first.
        Config::parse(&fs::read_to_string(folder.join(CONFIG))?)?;
        fetch(TOKENIZER_CONFIG)?;
        if !fetch(TOKENIZER)? && !fetch(VOCABULARY)? {
            return Err(format!("it has neither {TOKENIZER} nor {VOCABULARY}").into());
        } else if !fetch(WEIGHTS)? {
            return Err(format!("it has no {WEIGHTS}").into());
        }
        replace(&self.root.join("refs/main"), |file| Ok(file.write_all(commit.as_bytes())?))?;
        Ok(folder)
    }

    fn url(&self, revision: &str, name: &str) -> String {
        format!("{}/{}/resolve/{revision}/{name}", self.endpoint, self.id)
    }

    /// None if there is no such file.
    fn listing(&self, revision: &str, name: &str) -> Fetched<Option<Listing>> {
        const MOST_RENAMINGS: usize = 5;
        let mut url = self.url(revision, name);
        for _ in 0..=MOST_RENAMINGS {
            // The hub tells of a file in the answer that redirects to it.
            let response = self.ask("HEAD", &url, 0)?;
            let tag = header(&response, "x-linked-etag").or(header(&response, "etag"));
            let tag = tag.map(|tag| tag.trim_start_matches("W/").trim_matches('"')).filter(|it| is_hash(it));
            let commit = header(&response, "x-repo-commit").filter(|it| is_hash(it));
            match (response.status().as_u16(), commit.zip(tag), header(&response, "location")) {
                (404, ..) => return Ok(None),
                (401 | 403, ..) => {
                    return Err("there is no such model, or it needs an HF_TOKEN with access".into());
                }
                (200..=399, Some((commit, tag)), _) => {
                    return Ok(Some(Listing { commit: commit.to_owned(), tag: tag.to_owned() }));
                }
                (300..=399, _, Some(path)) if path.starts_with('/') => {
                    url = format!("{}{path}", self.endpoint)
                }
                (200..=399, ..) => {
                    return Err(format!("the answer for {name} names no commit or no tag").into());
                }
                _ => return Err(format!("the answer for {name} is {}", response.status()).into()),
            }
        }
        Err("there are too many redirects".into())
    }

    /// Gives whether the model has the file.
    fn fetch(&self, commit: &str, name: &str, folder: &Path) -> Fetched<bool> {
        let link = folder.join(name);
        if link.is_file() {
            return Ok(true);
        }
        let Some(Listing { tag, .. }) = self.listing(commit, name)? else { return Ok(false) };
        let blob = self.root.join("blobs").join(&tag);
        if !blob.is_file() {
            replace(&blob, |file| {
                self.download(&self.url(commit, name), &tag, file)
                    .map_err(|why| format!("{name}: {why}").into())
            })?;
        }
        fs::create_dir_all(folder)?;
        match std::os::unix::fs::symlink(Path::new("../../blobs").join(tag), link) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error.into()),
            _ => Ok(true),
        }
    }

    fn download(&self, url: &str, tag: &str, file: &mut fs::File) -> Fetched<()> {
        const MOST_REDIRECTS: u32 = 10;
        let response = self.ask("GET", url, MOST_REDIRECTS)?;
        if response.status() != 200 {
            return Err(format!("the answer is {}", response.status()).into());
        }
        // It is drawn only on a terminal.
        let length = header(&response, "content-length").and_then(|it| it.parse().ok());
        let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
        let bar = bar.with_style(style).with_message(format!("Downloading {}", self.id));
        let (mut body, mut buffer, mut digest) = (response.into_body(), vec![0; 1 << 18], Sha256::new());
        while let length @ 1.. = body.read(&mut buffer)? {
            file.write_all(&buffer[..length])?;
            digest.update(&buffer[..length]);
            bar.inc(length as u64);
        }
        bar.finish_and_clear();
        let digest: String = digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        if tag.len() == digest.len() && !tag.eq_ignore_ascii_case(&digest) {
            return Err("it arrived damaged".into());
        }
        Ok(())
    }
}

/// Writes a file under another name first, so that no process ever sees a part of it.
fn replace(path: &Path, write: impl FnOnce(&mut fs::File) -> Fetched<()>) -> Fetched<()> {
    use std::os::unix::fs::PermissionsExt;
    let folder = path.parent().expect("it lies in the cache");
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new()
        .suffix(".incomplete")
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    write(draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
