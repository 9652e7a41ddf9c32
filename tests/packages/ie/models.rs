//! Models, by a tiny one that labels each piece by itself, in a folder and on a hub of the tests' own.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::{applying, check_refused, result, written};
use crate::sandbox::Sandbox;

const LABELS: [&str; 4] = ["O", "B-PER", "I-PER", "B-LOC"];
/// Each with the number of its label.
const PIECES: [(&str, usize); 8] =
    [("[UNK]", 0), ("[CLS]", 0), ("[SEP]", 0), ("Ada", 1), ("Byron", 2), ("##s", 3), ("Oslo", 3), ("Zoë", 1)];
const POSITIONS: usize = 10;
const COMMIT: &str = "c0ffee";

type Files = Vec<(&'static str, Vec<u8>)>;

/// A DistilBERT whose one layer passes each piece's embedding through. `relabel` maps the numbers of the labels.
fn model(relabel: [usize; 4]) -> Files {
    let width = LABELS.len();
    let one_hot = |label: usize| (0..width).map(move |at| f32::from(at == label));
    let (mut header, mut data) = (json!({}), Vec::new());
    let mut add = |name: &str, shape: &[usize], values: &mut dyn Iterator<Item = f32>| {
        let start = data.len();
        data.extend(
            values.chain(std::iter::repeat(0.0)).take(shape.iter().product()).flat_map(f32::to_le_bytes),
        );
        header[name] = json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]});
    };
    let mut embeddings = PIECES.iter().flat_map(|piece| one_hot(relabel[piece.1]));
    add("distilbert.embeddings.word_embeddings.weight", &[PIECES.len(), width], &mut embeddings);
    add("distilbert.embeddings.position_embeddings.weight", &[POSITIONS, width], &mut [].into_iter());
    add("classifier.weight", &[width, width], &mut (0..width).flat_map(one_hot));
    add("classifier.bias", &[width], &mut [].into_iter());
    let in_layer = |name: &str| format!("distilbert.transformer.layer.0.{name}");
    let linear = [
        "attention.q_lin",
        "attention.k_lin",
        "attention.v_lin",
        "attention.out_lin",
        "ffn.lin1",
        "ffn.lin2",
    ];
    for name in linear.map(in_layer) {
        add(&format!("{name}.weight"), &[width, width], &mut [].into_iter());
        add(&format!("{name}.bias"), &[width], &mut [].into_iter());
    }
    for name in [
        "distilbert.embeddings.LayerNorm".to_owned(),
        in_layer("sa_layer_norm"),
        in_layer("output_layer_norm"),
    ] {
        add(&format!("{name}.weight"), &[width], &mut std::iter::repeat(1.0));
        add(&format!("{name}.bias"), &[width], &mut [].into_iter());
    }
    let header = header.to_string().into_bytes();
    let labels: serde_json::Map<_, _> =
        (0..).zip(LABELS).map(|(at, it)| (format!("{at}"), it.into())).collect();
    let config = json!({
        "model_type": "distilbert", "id2label": labels, "n_layers": 1, "n_heads": 2, "dim": width,
        "hidden_dim": width, "vocab_size": PIECES.len(), "max_position_embeddings": POSITIONS,
    });
    vec![
        ("config.json", config.to_string().into_bytes()),
        ("vocab.txt", PIECES.map(|piece| piece.0).join("\n").into_bytes()),
        ("tokenizer_config.json", br#"{"do_lower_case": false}"#.to_vec()),
        ("model.safetensors", [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat()),
    ]
}

const AS_LISTED: [usize; 4] = [0, 1, 2, 3];
const ALL_PLACES: [usize; 4] = [0, 3, 3, 3];

fn with_model(steps: &[&str], records: Json) -> Sandbox {
    let sandbox = applying(steps, &records);
    model(AS_LISTED).iter().for_each(|(name, content)| sandbox.write(&format!("tiny/{name}"), content));
    sandbox
}

/// Serves `tests/tiny` as the hub does, with files behind a redirect. Gives its address.
fn hub(files: Files, damages: bool) -> String {
    const MOST_REQUESTS: usize = 64;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().take(MOST_REQUESTS) {
            let request: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|it| !it.is_empty())
                .collect();
            let path = request[0].split(' ').nth(1).unwrap();
            let is_allowed = request.iter().any(|line| line.ends_with("Bearer sesame"));
            let (status, mut body) = match files.iter().find(|file| path.ends_with(&format!("/{}", file.0))) {
                Some((_, content)) if path.starts_with("/store/") => ("200 OK".to_owned(), content.clone()),
                _ if !is_allowed => ("401 Unauthorized".to_owned(), Vec::new()),
                Some((name, content)) if path.starts_with("/tests/tiny/resolve/") => {
                    let tag: String =
                        Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect();
                    let about = format!("X-Repo-Commit: {COMMIT}\r\nX-Linked-Etag: \"{tag}\"");
                    (format!("302 Found\r\nLocation: /store/{name}\r\n{about}"), Vec::new())
                }
                _ => ("404 Not Found".to_owned(), Vec::new()),
            };
            body.iter_mut().filter(|_| damages).for_each(|byte| *byte ^= 1);
            let head =
                format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    address
}

/// The messages of the run if it fails.
fn run_with_hub(sandbox: &Sandbox, hub: &str, variables: &[(&str, &str)]) -> Result<Json, String> {
    let mut command = sandbox.command(&["run", "script.meteor", "--state", "state"]);
    command
        .env_clear()
        .env("HF_HOME", sandbox.path("home"))
        .env("HF_ENDPOINT", hub)
        .env("HF_TOKEN", "sesame");
    let output = command.envs(variables.iter().copied()).output().unwrap();
    if output.status.success() {
        Ok(written(sandbox))
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

#[test]
fn words_take_the_label_of_their_first_piece_in_sentences_of_any_length() {
    // After the layer norms the logits are √3 and three times -1/√3.
    let score = 0.7704;
    let text = format!("😀 Zoë Byrons, Ada Ada. {}Ada Byron Oslo", "X ".repeat(6));
    let found = |start: usize, name: &str, entity_type: &str| {
        let mut found = super::mention(start, name, entity_type);
        found["score"] = score.into();
        found
    };
    let people = [(2, "Zoë Byrons"), (14, "Ada"), (18, "Ada"), (35, "Ada Byron")]
        .map(|it| found(it.0, it.1, "person"));
    for (options, expected) in [
        ("and type.person threshold 0.7704", json!(people)),
        ("and type.location", json!([found(45, "Oslo", "location")])),
        ("threshold 0.78", json!([])),
    ] {
        let sandbox =
            with_model(&[&format!("extract entities $d using model 'tiny' {options}")], json!([text, ""]));
        assert_eq!(result(&sandbox, &[]), super::sorted(expected), "{options}");
    }
}

#[test]
fn a_model_can_tag_tokens() {
    let steps = ["annotate pos $d using model 'tiny'", "transform $d into annotations[*].pos"];
    let sandbox = with_model(&steps, json!(["Ada's \u{200b} Oslos. Byron"]));
    assert_eq!(result(&sandbox, &["--processes", "2"]), json!([["B-PER", "X", "B-LOC", "O", "I-PER"]]));
}

#[test]
fn a_rerun_sees_that_a_model_in_a_folder_changed() {
    let sandbox =
        with_model(&["extract entities $d using model 'tiny'", "transform $d into type"], json!(["Ada"]));
    assert_eq!(result(&sandbox, &["--state", "state"]), json!(["person"]));
    sandbox.write("tiny/model.safetensors", &model(ALL_PLACES)[3].1);
    assert_eq!(result(&sandbox, &["--state", "state"]), json!(["location"]));
    sandbox.write("tiny/model.safetensors", "cut short");
    check_refused(&sandbox, "the model `tiny` cannot be run: model.safetensors");
    check_refused(
        &with_model(&["extract entities $d using model 'tiny' and type.PER"], json!([])),
        "it has location, person",
    );
}

/// A model from the hub is known by its commit. So other weights in its place show which documents it is run on.
#[test]
fn editing_one_of_100_documents_runs_the_model_on_that_one_alone() {
    let documents =
        |edited: &str| {
            Json::from_iter((0..100).map(
                |id| json!({"id": id, "text": format!("Ada {id} {}", if id == 42 { edited } else { "" })}),
            ))
        };
    let steps =
        ["annotate entities $d using model 'tests/tiny'", "transform $d into [id, annotations[*].type]"];
    let (sandbox, hub) = (applying(&steps, &documents("")), hub(model(AS_LISTED), false));
    let types = |of_edited: &str| {
        Ok(super::sorted(
            (0..100).map(|id| json!([id, [if id == 42 { of_edited } else { "person" }]])).collect(),
        ))
    };
    assert_eq!(run_with_hub(&sandbox, &hub, &[]), types("person"));

    let offline = [("HF_HUB_OFFLINE", "1")];
    sandbox.write(
        &format!("home/hub/models--tests--tiny/snapshots/{COMMIT}/model.safetensors"),
        &model(ALL_PLACES)[3].1,
    );
    sandbox.write("in.json", documents("again").to_string());
    assert_eq!(run_with_hub(&sandbox, &hub, &offline), types("location"));

    // Nor does an edit of the script around it run the model again.
    let script = sandbox.read("script.meteor");
    sandbox.write(
        "script.meteor",
        script
            .replace("$d = annotate", "$d = annotate stems $d; $d = annotate")
            .replace("tiny'", "tiny' threshold 0.5"),
    );
    assert_eq!(run_with_hub(&sandbox, &hub, &offline), types("location"));
}

#[test]
fn a_model_that_cannot_be_fetched_is_a_clear_fault() {
    let (sound, damaging) = (hub(model(AS_LISTED), false), hub(model(AS_LISTED), true));
    let unsupported = hub(vec![("config.json", br#"{"model_type": "gpt2"}"#.to_vec())], false);
    for (id, hub, variables, cause) in [
        ("tests/tiny", &sound, &[("HF_HUB_OFFLINE", "1")][..], "HF_HUB_OFFLINE forbids a download"),
        ("tests/tiny", &sound, &[("HF_TOKEN", "")], "needs an HF_TOKEN"),
        ("tests/other", &sound, &[], "there is no such model"),
        ("tests/../tiny", &sound, &[], "there is no such folder"),
        ("tests/tiny", &damaging, &[], "config.json: it arrived damaged"),
        ("tests/tiny", &unsupported, &[], "its type is `gpt2`"),
    ] {
        let sandbox = applying(&[&format!("annotate entities $d using model '{id}'")], &json!([]));
        let told = run_with_hub(&sandbox, hub, variables).unwrap_err();
        assert!(told.contains("script.meteor:2:") && told.contains(cause), "{told}");
        assert!(
            !sandbox.files().iter().any(|name| name.ends_with("refs/main") || name.ends_with(".incomplete"))
        );
    }
}

/// The tiny model with another tokenizer, whose pieces take the labels of those in the same places of [`PIECES`].
fn with_tokenizer(step: &str, field: &str, text: &str, mut tokenizer: Json) -> Json {
    let sandbox = with_model(&[step, &format!("transform $d into annotations[*].{field}")], json!([text]));
    (tokenizer["version"], tokenizer["added_tokens"]) = (json!("1.0"), json!([]));
    sandbox.write("tiny/tokenizer.json", tokenizer.to_string());
    result(&sandbox, &[])[0].take()
}

#[test]
fn each_kind_of_tokenizer_cuts_words_as_in_training() {
    let names = "annotate entities $d using model 'tiny'";
    let numbered = |pieces: &[&str]| Json::from_iter(pieces.iter().copied().zip(0..));
    let lowering = json!({
        "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "lowercase": true},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"type": "WordLevel", "unk_token": "[UNK]", "vocab": numbered(&PIECES.map(|it| it.0))},
    });
    assert_eq!(with_tokenizer(names, "entity", "see Oslo", lowering), json!(["Oslo"]));

    let pieces = ["<unk>", ",", "▁去", "▁Ada", "-", "北京", "▁Oslo", "_"].map(|it| json!([it, -1.0]));
    let at_spaces = json!({
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
        "model": {"type": "Unigram", "unk_id": 0, "vocab": pieces},
    });
    assert_eq!(
        with_tokenizer(names, "entity", "Oslo, Ada, 去北京", at_spaces),
        json!(["Oslo", "Ada", "北京"])
    );

    let on_bytes = json!({
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true},
        "model": {"type": "BPE", "vocab": numbered(&["Ġ", "a", "o", "Ġa", "_", "-", "Ġo"]), "merges": ["Ġ a", "Ġ o"]},
    });
    assert_eq!(
        with_tokenizer("annotate pos $d using model 'tiny'", "pos", "a o", on_bytes),
        json!(["B-PER", "B-LOC"])
    );
}

#[test]
fn the_token_may_come_from_the_file_of_a_login() {
    let sandbox = applying(
        &["extract entities $d using model 'tests/tiny'", "transform $d into entity"],
        &json!(["Oslo"]),
    );
    let (hub, no_token) = (hub(model(AS_LISTED), false), ("HF_TOKEN", ""));
    sandbox.write("home/token", "sesame\n");
    assert!(run_with_hub(&sandbox, &hub, &[no_token, ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")]).is_err());
    assert_eq!(run_with_hub(&sandbox, &hub, &[no_token]), Ok(json!(["Oslo"])));
}
