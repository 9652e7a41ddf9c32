//! What a model's `config.json` says of its encoder and its labels.

use candle_nn::Activation;
use serde_json::Value as Json;

/// The families of encoders differ in the names of their weights.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Bert,
    DistilBert,
    Roberta,
}

#[derive(Clone)]
pub struct Config {
    pub family: Family,
    pub labels: Vec<String>,
    pub layers: usize,
    pub heads: usize,
    pub width: usize,
    pub inner_width: usize,
    pub vocabulary: usize,
    pub token_types: usize,
    pub positions: usize,
    /// The position of the first piece.
    pub first_position: usize,
    pub epsilon: f64,
    pub activation: Activation,
}

impl Config {
    pub fn parse(text: &str) -> Result<Config, String> {
        let json: Json =
            serde_json::from_str(text).map_err(|why| format!("config.json is no JSON: {why}"))?;
        let family = match json["model_type"].as_str().unwrap_or_default() {
            "bert" => Family::Bert,
            "distilbert" => Family::DistilBert,
            "roberta" | "xlm-roberta" | "camembert" => Family::Roberta,
            other => {
                return Err(format!(
                    "its type is `{other}`, not bert, distilbert, roberta, xlm-roberta or camembert"
                ));
            }
        };
        if let Some(head) =
            json["architectures"][0].as_str().filter(|it| !it.ends_with("ForTokenClassification"))
        {
            return Err(format!("it is a {head}, not a model for token classification"));
        }
        if let Some(other) = json["position_embedding_type"].as_str().filter(|it| *it != "absolute") {
            return Err(format!("its positions are `{other}`, not absolute"));
        }
        let either = |[bert, distilbert]: [&'static str; 2]| {
            if family == Family::DistilBert { distilbert } else { bert }
        };
        let size = |name: &str| {
            let size = json[name].as_u64().filter(|size| (1..1 << 24).contains(size));
            size.map(|size| size as usize).ok_or_else(|| format!("config.json has no valid `{name}`"))
        };
        let activation = match json[either(["hidden_act", "activation"])].as_str().unwrap_or("gelu") {
            "gelu" => Activation::Gelu,
            "gelu_new" | "gelu_pytorch_tanh" => Activation::NewGelu,
            "relu" => Activation::Relu,
            other => return Err(format!("its activation `{other}` is not supported")),
        };
        let label = |number: usize| json["id2label"][number.to_string()].as_str().map(str::to_owned);
        let labels = json["id2label"].as_object().and_then(|all| (0..all.len().max(1)).map(label).collect());
        let padding = json["pad_token_id"].as_u64().unwrap_or(1).min(1 << 24) as usize;
        let config = Config {
            family,
            labels: labels.ok_or("config.json does not name every label in `id2label`")?,
            layers: size(either(["num_hidden_layers", "n_layers"]))?,
            heads: size(either(["num_attention_heads", "n_heads"]))?,
            width: size(either(["hidden_size", "dim"]))?,
            inner_width: size(either(["intermediate_size", "hidden_dim"]))?,
            vocabulary: size("vocab_size")?,
            token_types: size("type_vocab_size").unwrap_or(2),
            positions: size("max_position_embeddings")?,
            first_position: if family == Family::Roberta { padding + 1 } else { 0 },
            epsilon: json["layer_norm_eps"].as_f64().unwrap_or(1e-12),
            activation,
        };
        const FEWEST_POSITIONS: usize = 8;
        if !config.width.is_multiple_of(config.heads)
            || config.positions < config.first_position + FEWEST_POSITIONS
        {
            return Err("the sizes in config.json do not fit together".to_owned());
        }
        Ok(config)
    }

    /// How many pieces the encoder takes at once.
    pub fn longest_input(&self) -> usize {
        self.positions - self.first_position
    }
}
