//! Graphs in the languages of Graphviz and Mermaid.

use std::fmt::Write;

use crate::engine::table::shortened;

const LABEL_WIDTH: usize = 80;

pub struct Graph {
    pub title: String,
    /// The lines of each node's label, and the places of its inputs.
    pub nodes: Vec<(Vec<String>, Vec<usize>)>,
}

fn label(lines: &[String], line_break: &str, escape: fn(char) -> String) -> String {
    let line = |line: &String| String::from_iter(shortened(line, LABEL_WIDTH).chars().map(escape));
    Vec::from_iter(lines.iter().map(line)).join(line_break)
}

pub fn dot(graphs: &[Graph]) -> String {
    let escape = |sign| match sign {
        '"' | '\\' => format!("\\{sign}"),
        '&' => "&amp;".to_owned(),
        _ => sign.to_string(),
    };
    let mut text = "digraph plan {\n  node [shape=box];\n".to_owned();
    for (number, graph) in graphs.iter().enumerate() {
        let _ = writeln!(text, "  subgraph cluster_{number} {{\n    label=\"{}\";", graph.title);
        for (place, (lines, inputs)) in graph.nodes.iter().enumerate() {
            let _ = writeln!(text, "    n{number}_{place} [label=\"{}\"];", label(lines, "\\n", escape));
            inputs.iter().for_each(|input| _ = writeln!(text, "    n{number}_{input} -> n{number}_{place};"));
        }
        text += "  }\n";
    }
    text + "}\n"
}

pub fn mermaid(graphs: &[Graph]) -> String {
    // Labels can hold HTML, Markdown and formulas, so every sign that means something in those is a code.
    let escape = |sign: char| {
        if "\"#&<>`$*_\\%[]".contains(sign) { format!("#{};", u32::from(sign)) } else { sign.to_string() }
    };
    let mut text = "flowchart TD\n".to_owned();
    for (number, graph) in graphs.iter().enumerate() {
        let _ = writeln!(text, "  subgraph g{number} [\"{}\"]", graph.title);
        for (place, (lines, inputs)) in graph.nodes.iter().enumerate() {
            let _ = writeln!(text, "    n{number}_{place}[\"{}\"]", label(lines, "<br>", escape));
            inputs.iter().for_each(|input| _ = writeln!(text, "    n{number}_{input} --> n{number}_{place}"));
        }
        text += "  end\n";
    }
    text
}
