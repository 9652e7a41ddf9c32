//! A BERT-like encoder with a classifier on each piece.
//!
//! A sequence's result must not depend on what it is batched with, down to the last bit, or taking a row back would
//! not cancel it. So sequences lie end to end without padding, each attends to itself by itself, and all other
//! products are of blocks of one size, since the order in which a product sums depends on its shape.

use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::ops::softmax_last_dim;
use candle_nn::{Activation, LayerNorm, Linear, VarBuilder};

use super::config::{Config, Family};

/// A multiple of every tile that a kernel is likely to use, and enough to be worth reading the weights for.
const BLOCK: usize = 192;

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    attended: Linear,
    attended_norm: LayerNorm,
    widen: Linear,
    narrow: Linear,
    output_norm: LayerNorm,
}

pub struct Encoder {
    pieces: Tensor,
    /// From the first position on, with the first token type added.
    positions: Tensor,
    input_norm: LayerNorm,
    layers: Vec<Layer>,
    classifier: Linear,
    heads: usize,
    activation: Activation,
}

fn linear(weights: &VarBuilder, name: &str, inputs: usize, outputs: usize) -> Result<Linear> {
    let weights = weights.pp(name);
    // Laid out as the product reads it.
    let matrix = weights.get((outputs, inputs), "weight")?.t()?.contiguous()?.t()?;
    Ok(Linear::new(matrix, Some(weights.get(outputs, "bias")?)))
}

fn norm(weights: &VarBuilder, name: &str, config: &Config) -> Result<LayerNorm> {
    let weights = weights.pp(name);
    let [scale, shift] =
        if weights.contains_tensor("gamma") { ["gamma", "beta"] } else { ["weight", "bias"] };
    Ok(LayerNorm::new(weights.get(config.width, scale)?, weights.get(config.width, shift)?, config.epsilon))
}

impl Layer {
    fn new(body: &VarBuilder, number: usize, config: &Config) -> Result<Layer> {
        let either = |bert, distilbert| if config.family == Family::DistilBert { distilbert } else { bert };
        let weights = &body.pp(either("encoder.layer", "transformer.layer")).pp(number);
        let (width, inner) = (config.width, config.inner_width);
        Ok(Layer {
            query: linear(weights, either("attention.self.query", "attention.q_lin"), width, width)?,
            key: linear(weights, either("attention.self.key", "attention.k_lin"), width, width)?,
            value: linear(weights, either("attention.self.value", "attention.v_lin"), width, width)?,
            attended: linear(weights, either("attention.output.dense", "attention.out_lin"), width, width)?,
            attended_norm: norm(weights, either("attention.output.LayerNorm", "sa_layer_norm"), config)?,
            widen: linear(weights, either("intermediate.dense", "ffn.lin1"), width, inner)?,
            narrow: linear(weights, either("output.dense", "ffn.lin2"), inner, width)?,
            output_norm: norm(weights, either("output.LayerNorm", "output_layer_norm"), config)?,
        })
    }
}

/// Stacks the results for each block of rows, which is given by its first row.
fn by_blocks(rows: usize, result: impl Fn(usize) -> Result<Tensor>) -> Result<Tensor> {
    Tensor::cat(&(0..rows).step_by(BLOCK).map(result).collect::<Result<Vec<_>>>()?, 0)
}

impl Encoder {
    pub fn new(safetensors: &[u8], config: &Config) -> Result<Encoder> {
        Encoder::of(&VarBuilder::from_slice_safetensors(safetensors, DType::F32, &Device::Cpu)?, config)
    }

    fn of(weights: &VarBuilder, config: &Config) -> Result<Encoder> {
        let body = weights.pp(match config.family {
            Family::Bert => "bert",
            Family::DistilBert => "distilbert",
            Family::Roberta => "roberta",
        });
        let table =
            |name: &str, rows: usize| body.pp("embeddings").pp(name).get((rows, config.width), "weight");
        let mut positions = table("position_embeddings", config.positions)?.narrow(
            0,
            config.first_position,
            config.longest_input(),
        )?;
        if config.family != Family::DistilBert {
            positions =
                positions.broadcast_add(&table("token_type_embeddings", config.token_types)?.get(0)?)?;
        }
        Ok(Encoder {
            pieces: table("word_embeddings", config.vocabulary)?,
            positions,
            input_norm: norm(&body, "embeddings.LayerNorm", config)?,
            layers: (0..config.layers)
                .map(|number| Layer::new(&body, number, config))
                .collect::<Result<_>>()?,
            classifier: linear(weights, "classifier", config.width, config.labels.len())?,
            heads: config.heads,
            activation: config.activation,
        })
    }

    /// For each piece of all sequences in turn, the probability of each label.
    pub fn probabilities(&self, sequences: &[&[u32]]) -> Result<Vec<Vec<f32>>> {
        let mut pieces = sequences.concat();
        let mut positions: Vec<u32> =
            sequences.iter().flat_map(|sequence| 0..sequence.len() as u32).collect();
        let (used, rows) = (pieces.len(), pieces.len().next_multiple_of(BLOCK));
        pieces.resize(rows, 0);
        positions.resize(rows, 0);
        let look_up = |table: &Tensor, ids: &[u32]| table.index_select(&Tensor::new(ids, &Device::Cpu)?, 0);
        let embedded = (look_up(&self.pieces, &pieces)? + look_up(&self.positions, &positions)?)?;
        let mut state = self.input_norm.forward(&embedded)?;
        for layer in &self.layers {
            let context = self.attention(layer, &state, sequences)?.pad_with_zeros(0, 0, rows - used)?;
            state = by_blocks(rows, |first| {
                let attended = layer.attended.forward(&context.narrow(0, first, BLOCK)?)?;
                let block = layer.attended_norm.forward(&(attended + state.narrow(0, first, BLOCK)?)?)?;
                let inner = self.activation.forward(&layer.widen.forward(&block)?)?;
                layer.output_norm.forward(&(layer.narrow.forward(&inner)? + block)?)
            })?;
        }
        let logits = by_blocks(rows, |first| self.classifier.forward(&state.narrow(0, first, BLOCK)?))?;
        softmax_last_dim(&logits)?.narrow(0, 0, used)?.to_vec2()
    }

    fn attention(&self, layer: &Layer, state: &Tensor, sequences: &[&[u32]]) -> Result<Tensor> {
        let (rows, width) = state.dims2()?;
        let project =
            |linear: &Linear| by_blocks(rows, |first| linear.forward(&state.narrow(0, first, BLOCK)?));
        let (queries, keys, values) = (project(&layer.query)?, project(&layer.key)?, project(&layer.value)?);
        let (head_width, mut first, mut contexts) = (width / self.heads, 0, Vec::new());
        for length in sequences.iter().map(|sequence| sequence.len()) {
            let by_head = |all: &Tensor| {
                all.narrow(0, first, length)?
                    .reshape((length, self.heads, head_width))?
                    .transpose(0, 1)?
                    .contiguous()
            };
            let scores = (by_head(&queries)?.matmul(&by_head(&keys)?.t()?)? / (head_width as f64).sqrt())?;
            let context = softmax_last_dim(&scores)?.matmul(&by_head(&values)?)?;
            contexts.push(context.transpose(0, 1)?.reshape((length, width))?);
            first += length;
        }
        Tensor::cat(&contexts, 0)
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Shape;
    use candle_nn::Init;
    use candle_nn::var_builder::SimpleBackend;
    use freshet_plan::Row;

    use super::*;

    /// Has whatever weights are asked for, made from their names.
    struct Arbitrary;

    impl SimpleBackend for Arbitrary {
        fn get(&self, shape: Shape, name: &str, _: Init, _: DType, device: &Device) -> Result<Tensor> {
            let seed = Row::stable_hash_of(name.as_bytes());
            let weight =
                |at: u64| (Row::stable_hash_of(&(seed ^ at).to_le_bytes()) % 1000) as f32 / 1000.0 - 0.5;
            Tensor::from_iter((0..shape.elem_count() as u64).map(weight), device)?.reshape(shape)
        }

        fn get_unchecked(&self, name: &str, _: DType, _: &Device) -> Result<Tensor> {
            candle_core::bail!("{name} has no shape")
        }

        fn contains_tensor(&self, _: &str) -> bool {
            false
        }
    }

    #[test]
    fn a_sequence_gets_the_same_bits_in_any_batch() {
        // The inner width is one that a product cuts into several runs.
        let config = Config::parse(
            r#"{"model_type": "roberta", "id2label": {"0": "O", "1": "X"}, "num_hidden_layers": 2, "vocab_size": 50,
                "num_attention_heads": 2, "hidden_size": 24, "intermediate_size": 1100, "max_position_embeddings": 200}"#,
        );
        let weights = VarBuilder::from_backend(Box::new(Arbitrary), DType::F32, Device::Cpu);
        let encoder = Encoder::of(&weights, &config.unwrap()).unwrap();
        let sequences = [1, 7, 180, 3, 29]
            .map(|length: u32| Vec::from_iter((0..length).map(|at| (at * 7 + length) % 50)));
        let alone: Vec<_> = sequences.iter().flat_map(|it| encoder.probabilities(&[it]).unwrap()).collect();
        assert_eq!(encoder.probabilities(&sequences.each_ref().map(Vec::as_slice)).unwrap(), alone);
        assert_ne!(alone[1], alone[2]);
    }
}
