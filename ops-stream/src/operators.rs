//! The package's operators in Meteor. Durations and numeric times are in seconds.

use freshet_plan::format::FormatSpec;
use freshet_plan::operator::syntax::Entry;
use freshet_plan::operator::{
    Application, Arguments, Context, DataSet, Expansion, Form, Operator, Property, Scope, Syntax, Word,
};
use freshet_plan::stream::{
    Bound, Endpoint, EventTime, Events, Extent, MICROS_PER_SECOND, MOST_MICROS, Mode, Notation, Sequence,
    Transport, Window,
};
use freshet_plan::types::Gives;
use freshet_plan::value::number;
use freshet_plan::{Expr, Member, Node, Output, Package, ScriptFault, Span};

use crate::{events, pattern_text};

type Checked<T> = Result<T, ScriptFault>;

pub fn operators() -> Vec<Operator> {
    let [from, to, pattern] = ["from", "to", "pattern"].map(|name| Property::expression(name).required());
    vec![
        Operator::new("read socket", "The JSON values that a socket brings, one a line", read)
            .inputs(0..=0)
            .with([from, Property::expression("mode")]),
        Operator::new("write socket", "Sends each record as a line of JSON", write)
            .outputs(0)
            .with([to, Property::expression("mode")]),
        Operator::new("window", "The records in windows, on each of which later operators run", window)
            .with(["range", "rows", "slide", "on", "lateness"].map(Property::expression)),
        Operator::new("match events", "An object for each match of a pattern of events", match_events)
            .with([pattern])
            .with(["with", "mode", "within", "on", "lateness"].map(Property::expression)),
    ]
}

pub fn bound(bound: Bound, arguments: &dyn Arguments, span: &Span) -> Checked<Expr> {
    match arguments.count() {
        0 => Ok(bound.expr(span)),
        _ => Err(ScriptFault::new(span, format!("`{}` takes no arguments", span.text()))),
    }
}

fn transport(context: &mut dyn Context, application: &Application) -> Checked<Transport> {
    let Some(mode) = application.settings.get("mode") else { return Ok(Transport::Tcp) };
    match context.text(mode)?.to_ascii_lowercase().as_str() {
        "tcp" => Ok(Transport::Tcp),
        "zmq" => Ok(Transport::Zmq),
        _ => Err(mode.expected("`'tcp'` or `'zmq'`")),
    }
}

fn read(context: &mut dyn Context, application: &Application) -> Expansion {
    let from = application.settings.required("from");
    let endpoint = Endpoint { address: &context.text(from)?, transport: transport(context, application)? };
    let source = context
        .host()
        .socket_source(endpoint, FormatSpec::named("jsonl"), None)
        .map_err(|message| ScriptFault::new(&from.span, message))?;
    Ok(vec![DataSet::new(Node::source(source, &application.span))])
}

fn write(context: &mut dyn Context, application: &Application) -> Expansion {
    let to = application.settings.required("to");
    let endpoint = Endpoint { address: &context.text(to)?, transport: transport(context, application)? };
    let sink = context
        .host()
        .socket_sink(endpoint, FormatSpec::named("jsonl"))
        .map_err(|message| ScriptFault::new(&to.span, message))?;
    let DataSet { node, order } = application.inputs[0].data.clone();
    context.write(Output::new(node, 1, order, sink, application.span.clone()))?;
    Ok(Vec::new())
}

/// In microseconds, of which it has at least `least`.
fn duration(context: &mut dyn Context, seconds: &Syntax, least: i64) -> Checked<i64> {
    let micros =
        number::to_double(&context.constant(seconds)?).map(|it| (it * MICROS_PER_SECOND as f64).round());
    let wanted = if least > 0 { "a positive number of seconds" } else { "a number of seconds from 0" };
    let micros = micros.map(|it| it as i64).filter(|micros| (least..=MOST_MICROS).contains(micros));
    micros.ok_or_else(|| seconds.expected(wanted))
}

fn sequence(context: &mut dyn Context, application: &Application) -> Checked<Sequence> {
    let (input, settings, span) = (&application.inputs[0], &application.settings, &application.span);
    let records = input.data.records();
    let Some(on) = settings.get("on") else {
        return match (settings.span("lateness"), Sequence::of_window(&records)) {
            (Some(span), _) => Err(ScriptFault::new(span, "`lateness` needs an event time, given with `on`")),
            (None, Some(sequence)) => Ok(sequence),
            (None, None) => {
                Sequence::by_arrival(&records, !input.data.order.is_empty(), context.host().now(), span)
            }
        };
    };
    let on = EventTime {
        value: context.resolve(on, &Scope::of(input))?,
        notation: Notation::Either,
        to_date: context.function(Package::CORE, "(date)").expect("the core package casts to dates"),
        lateness: settings.get("lateness").map_or(Ok(0), |it| duration(context, it, 0))?,
        span: on.span.clone(),
    };
    Ok(Sequence::by_event_time(&records, on))
}

fn window(context: &mut dyn Context, application: &Application) -> Expansion {
    let (settings, span) = (&application.settings, &application.span);
    Window::check_input(&application.inputs[0].data.node, span)?;
    let (size, counts_rows) = match (settings.get("range"), settings.get("rows")) {
        (Some(size), None) => (size, false),
        (None, Some(size)) => (size, true),
        _ => return Err(ScriptFault::new(span, "`window` needs either `range` or `rows`")),
    };
    let mut length = |syntax: &Syntax| match counts_rows {
        true => {
            let count = context.count(syntax).ok().filter(|count| (1..=MOST_MICROS as usize).contains(count));
            count.map(|count| count as i64).ok_or_else(|| syntax.expected("a whole number from 1"))
        }
        false => duration(context, syntax, 1),
    };
    let extent =
        Extent { counts_rows, size: length(size)?, slide: length(settings.get("slide").unwrap_or(size))? };
    Ok(vec![DataSet::new(Window::over(sequence(context, application)?, extent, span)?)])
}

fn match_events(context: &mut dyn Context, application: &Application) -> Expansion {
    let (input, settings) = (&application.inputs[0], &application.settings);
    let text = settings.required("pattern");
    let pattern = pattern_text::parse(&context.text(text)?, &text.span)?;
    let names =
        Vec::from_iter(pattern.names().into_iter().map(|(name, is_negated)| (name.clone(), is_negated)));
    let record = |name: usize| Expr::Column(name).index(0);
    let mut conditions: Vec<(Word, Expr)> = Vec::new();
    if let Some(with) = settings.get("with") {
        let malformed = || with.expected("`{name: condition, ...}`");
        let Form::Object(entries) = &with.form else { return Err(malformed()) };
        for entry in entries {
            let Entry::Named(name, condition) = entry else { return Err(malformed()) };
            let own = record(pattern.place_of(name)?);
            let scope = Scope::default().input(input, own.clone()).fields(own);
            let scope =
                (0..).zip(&names).fold(scope, |scope, (at, (name, _))| scope.bind(&name.text, record(at)));
            conditions.push((name.clone(), context.resolve(condition, &scope)?));
        }
    }
    let matches = events::match_events(Events {
        sequence: sequence(context, application)?,
        pattern,
        conditions,
        mode: settings
            .get("mode")
            .map_or(Ok(Mode::default()), |it| Mode::named(&context.text(it)?, &it.span))?,
        within: settings.get("within").map(|it| duration(context, it, 0)).transpose()?,
        span: application.span.clone(),
    })?;
    let reported = names.iter().filter(|(_, is_negated)| !is_negated).enumerate();
    let event =
        |at| freshet_plan::builtins::typed(Expr::Column(at), Gives::RecordOf(vec![input.data.records()]));
    let members = reported.map(|(at, (name, _))| Member::Named(name.text.as_str().into(), event(at)));
    Ok(vec![DataSet::new(matches.project(vec![Expr::Object(members.collect())]))])
}
