//! Remembers the results of functions that turn out to be slow or that ask for it, by a hash of their arguments.
//!
//! So a slow step is a barrier by itself, wherever an edit moves it: no row that it has seen is computed again, not
//! even to take it back. Each result is counted with the rows that gave it, and is forgotten with the last of them.
//!
//! User code may not answer the same twice, so a row is only ever taken back with the outcome that it was counted with, be that
//! a result or an exception. If the memo cannot tell which that was, the epoch fails as [`unrepeatable`]. It is then run again
//! without anything that the function gave before.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use freshet_plan::footprint::Findings;
use freshet_plan::primitive::Primitive;
use freshet_plan::{
    Batch, Body, Column, Cost, Expr, Fault, Fingerprint, Function, Node, Outcome, Row, RunError, Value, lock,
    row,
};

use super::manifest::JobRecord;
use crate::failure::OrUnwind;
use crate::index::{Reader, Share};
use crate::store::{Base, Generations, RunWriter, Store};
use crate::varint;

/// A look-up costs a few microseconds, so a call must cost well more to be worth remembering.
const SLOW_CALL: Duration = Duration::from_micros(20);

/// Starts a remembered fault. No packed value starts with this byte.
const FAULT: u8 = 0;

/// The functions that the node calls and that may have a memo.
pub fn costly_functions(node: &Node) -> Vec<Function> {
    let mut functions = Vec::new();
    if let Primitive::Map(steps) = node.primitive() {
        steps.iter().flat_map(|step| step.exprs()).for_each(|expr| {
            expr.walk(&mut |part| match part {
                Expr::Call(function, ..) if function.traits().cost == Cost::Costly => {
                    functions.push(function.clone())
                }
                _ => {}
            });
        });
    }
    functions
}

/// Those of them that are user code.
pub fn user_functions(node: &Node) -> impl Iterator<Item = Function> + use<> {
    costly_functions(node).into_iter().filter(Function::is_user_code)
}

/// The error that says that a row of this function cannot be taken back. It reads the same from any process.
pub fn unrepeatable(function: &Function) -> RunError {
    RunError::new(format!("`{}` has given different results for the same arguments", function.name()))
}

/// One call's experience on one worker, in one epoch.
#[derive(Default)]
pub struct Diary {
    base: Base,
    /// The hash of the arguments, the outcome, and the copies of the row.
    outcomes: Vec<(Row, Row, i64)>,
    calls: u64,
    time: Duration,
    /// What user code has found in the files that it opened.
    findings: Findings,
    /// Whether no saved row rests on the memo, so that a call which once raised an exception can be tried again.
    may_retry: bool,
    has_retried: bool,
}

impl Diary {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        varint::put(self.has_retried.into(), &mut bytes);
        varint::put(self.calls, &mut bytes);
        varint::put(self.time.as_nanos() as u64, &mut bytes);
        varint::put_bytes(&serde_json::to_vec(&self.findings).expect("findings are JSON"), &mut bytes);
        for (key, outcome, copies) in &self.outcomes {
            varint::put_bytes(key, &mut bytes);
            varint::put_bytes(outcome, &mut bytes);
            varint::put_signed(*copies, &mut bytes);
        }
        bytes
    }

    /// Gives none if the bytes are no diary.
    pub fn decode(mut bytes: &[u8]) -> Option<Diary> {
        let [has_retried, calls, nanos] = [(); 3].map(|()| varint::take_checked(&mut bytes));
        let (has_retried, calls, time) = (has_retried? == 1, calls?, Duration::from_nanos(nanos?));
        let findings = serde_json::from_slice(varint::take_bytes_checked(&mut bytes)?).ok()?;
        let mut outcomes = Vec::new();
        while !bytes.is_empty() {
            let [key, outcome] = [(); 2].map(|()| varint::take_bytes_checked(&mut bytes).map(Row::new));
            outcomes.push((key?, outcome?, varint::signed(varint::take_checked(&mut bytes)?)));
        }
        Some(Diary { outcomes, calls, time, findings, has_retried, ..Diary::default() })
    }

    fn is_worth_keeping(&self, function: &Function) -> bool {
        function.traits().always_remembered
            || !self.base.is_empty()
            || self.time.as_nanos() >= SLOW_CALL.as_nanos() * u128::from(self.calls)
    }
}

/// The results of one function, for all workers.
pub struct Memo {
    function: Function,
    base: Base,
    /// Whether a step that calls the function is resumed.
    is_resumed: bool,
    diaries: Mutex<Vec<Arc<Mutex<Diary>>>>,
}

impl Memo {
    pub fn new(function: Function, base: Base, is_resumed: bool) -> Self {
        Memo { function, base, is_resumed, diaries: Mutex::default() }
    }

    /// What all calls in this process have experienced since this was last asked.
    pub fn take_diary(&self) -> Diary {
        let findings = self.function.traits().footprint.as_ref().map(|it| it.findings()).unwrap_or_default();
        let mut all = Diary { findings, ..Diary::default() };
        for diary in lock(&self.diaries).iter() {
            let diary = &mut *lock(diary);
            all.outcomes.append(&mut diary.outcomes);
            all.findings.add(&diary.findings);
            all.has_retried |= std::mem::take(&mut diary.has_retried);
            diary.may_retry = false;
            all.calls += std::mem::take(&mut diary.calls);
            all.time += std::mem::take(&mut diary.time);
        }
        // Those from other processes have no call to refer to them.
        lock(&self.diaries).retain(|diary| Arc::strong_count(diary) > 1);
        all
    }

    pub fn add_diary(&self, diary: Diary) {
        lock(&self.diaries).push(Arc::new(Mutex::new(diary)));
    }

    pub fn move_to(&self, base: &Base) {
        lock(&self.diaries).iter().for_each(|diary| lock(diary).base = base.clone());
    }

    /// Adds the epoch's outcomes to the record. If `saw_all_rows`, those that went unused may be dropped.
    pub fn save(
        &self,
        record: &mut JobRecord,
        saw_all_rows: bool,
        store: &Arc<Store>,
    ) -> Result<(), RunError> {
        let name = self.function.fingerprint().0;
        let saved = record.memos.entry(name).or_default();
        let mut all = Diary { base: Base::open(store, saved), ..self.take_diary() };
        if self.function.is_user_code() {
            record.findings.entry(name).or_default().add(&all.findings);
        }
        if all.is_worth_keeping(&self.function) {
            all.outcomes.sort_unstable();
            let (mut writer, mut distinct) = (RunWriter::new(store), 0);
            for alike in all.outcomes.chunk_by(|a, b| (&a.0, &a.1) == (&b.0, &b.1)) {
                let copies = alike.iter().map(|(.., copies)| copies).sum();
                if copies != 0 {
                    writer.push(&alike[0].0, &alike[0].1, copies)?;
                    distinct += 1;
                }
            }
            // The rows of a step that was edited away are never taken back, so their results pile up.
            let is_bloated = saved.runs().map(|run| run.entries).sum::<u64>() > 4 * distinct + 1000;
            if saw_all_rows && (is_bloated || all.has_retried) {
                *saved = Generations::default();
            }
            saved.add(Vec::from_iter(writer.finish(Share::ALL)?), store)?;
        }
        self.move_to(&Base::open(store, saved));
        Ok(())
    }
}

/// Lets the calls of one Map on one worker use the memos.
#[derive(Default)]
pub struct MemoUser {
    /// The copies of each row that is being computed.
    copies: Arc<AtomicI64>,
    has_calls: bool,
}

impl MemoUser {
    /// The expression, with each call that has a memo going through it.
    pub fn attach(&mut self, expr: &mut Expr, memo_of: &dyn Fn(Fingerprint) -> Option<Arc<Memo>>) {
        expr.for_each_part_mut(|part, _| self.attach(part, memo_of));
        if let Expr::Call(function, ..) = expr
            && let Some(memo) = memo_of(function.fingerprint())
        {
            let diary = Diary { base: memo.base.clone(), may_retry: !memo.is_resumed, ..Diary::default() };
            let diary = Arc::new(Mutex::new(diary));
            lock(&memo.diaries).push(Arc::clone(&diary));
            let copies = Arc::clone(&self.copies);
            *function =
                function.with_body(Arc::new(Remembering { function: function.clone(), diary, copies }));
            self.has_calls = true;
        }
    }

    /// Runs the batch. If calls must count their rows, it does so in parts whose rows have equal copies.
    pub fn run(&self, batch: Batch, mut run: impl FnMut(Batch)) {
        if !self.has_calls || batch.is_empty() {
            return run(batch);
        }
        if batch.copies.iter().all(|copies| *copies == batch.copies[0]) {
            self.copies.store(batch.copies[0], Ordering::Relaxed);
            return run(batch);
        }
        let mut parts = BTreeMap::<i64, Vec<usize>>::new();
        batch.copies.iter().enumerate().for_each(|(row, copies)| parts.entry(*copies).or_default().push(row));
        for (copies, rows) in parts {
            self.copies.store(copies, Ordering::Relaxed);
            run(batch.gather(&rows));
        }
    }
}

struct Remembering {
    function: Function,
    diary: Arc<Mutex<Diary>>,
    copies: Arc<AtomicI64>,
}

fn key_of<'a>(arguments: impl Iterator<Item = &'a Value>) -> Row {
    let mut bytes = Vec::new();
    arguments.for_each(|argument| row::pack(argument, &mut bytes));
    // Fifteen bytes need no allocation.
    Row::new(&Fingerprint::of(bytes).0.to_le_bytes()[..15])
}

fn packed(outcome: Result<&Value, &Fault>) -> Row {
    let mut bytes = Vec::from_iter(outcome.is_err().then_some(FAULT));
    row::pack(&outcome.map_or_else(Fault::to_value, Value::clone), &mut bytes);
    Row::new(&bytes)
}

fn unpacked(mut bytes: &[u8]) -> Outcome {
    match bytes.strip_prefix(&[FAULT]) {
        Some(mut fault) => Err(Fault::of_value(&row::unpack(&mut fault))),
        None => Ok(row::unpack(&mut bytes)),
    }
}

impl Remembering {
    fn copies(&self) -> i64 {
        self.copies.load(Ordering::Relaxed)
    }

    /// Whether it takes back rows of user code, for which only the memo can answer.
    fn must_recall(&self) -> bool {
        self.copies() < 0 && self.function.is_user_code()
    }

    fn recall(&self, diary: &mut Diary, reader: &mut Reader, key: Row) -> Option<Outcome> {
        reader.seek(&key);
        let counted = || reader.next_value(|outcome, _, copies| (copies > 0).then(|| Row::new(outcome)));
        let mut outcomes = std::iter::from_fn(counted).flatten();
        let first = outcomes.next();
        if self.must_recall() && (first.is_none() || outcomes.next().is_some()) {
            Err::<(), _>(unrepeatable(&self.function)).or_unwind();
        }
        let outcome = unpacked(first.as_ref()?);
        if outcome.is_err() && diary.may_retry {
            diary.has_retried = true;
            return None;
        }
        diary.outcomes.push((key, first?, self.copies()));
        Some(outcome)
    }

    /// Counts calls that began at `start`, and says whether to remember their outcomes.
    fn count(&self, diary: &mut Diary, calls: usize, start: Instant) -> bool {
        diary.calls += calls as u64;
        diary.time += start.elapsed();
        diary.is_worth_keeping(&self.function) && self.copies() > 0
    }

    /// Other functions than user code raise their faults again by themselves.
    fn remember(&self, diary: &mut Diary, key: Row, outcome: Result<&Value, &Fault>) {
        if outcome.is_ok() || self.function.is_user_code() {
            diary.outcomes.push((key, packed(outcome), self.copies()));
        }
    }
}

impl Body for Remembering {
    fn call(&self, arguments: &[&Value]) -> Outcome {
        let (diary, key) = (&mut *lock(&self.diary), || key_of(arguments.iter().copied()));
        if (!diary.base.is_empty() || self.must_recall())
            && let Some(outcome) =
                self.recall(diary, &mut Reader::new(&diary.base.clone(), Vec::new(), Vec::new()), key())
        {
            return outcome;
        }
        let start = Instant::now();
        let outcome = self.function.body().call(arguments);
        if self.count(diary, 1, start) {
            self.remember(diary, key(), outcome.as_ref());
        }
        outcome
    }

    fn call_batch(
        &self,
        arguments: &[Column],
        rows: usize,
        on_fault: &mut dyn FnMut(usize, Fault),
    ) -> Column {
        let (diary, key) = (&mut *lock(&self.diary), |row| key_of(arguments.iter().map(|it| it.get(row))));
        let mut outcomes = vec![None; rows];
        if !diary.base.is_empty() || self.must_recall() {
            let mut reader = Reader::new(&diary.base, Vec::new(), Vec::new());
            for (row, outcome) in outcomes.iter_mut().enumerate() {
                reader.rewind();
                *outcome = self.recall(diary, &mut reader, key(row));
            }
        }
        let unknown: Vec<_> = (0..rows).filter(|&row| outcomes[row].is_none()).collect();
        let columns =
            arguments.iter().map(|it| if unknown.len() == rows { it.clone() } else { it.gather(&unknown) });
        let (columns, start) = (Vec::from_iter(columns), Instant::now());
        let fresh = self.function.body().call_batch(&columns, unknown.len(), &mut |place, fault| {
            outcomes[unknown[place]] = Some(Err(fault));
        });
        let is_remembered = self.count(diary, unknown.len(), start);
        for (place, &row) in unknown.iter().enumerate() {
            let result = fresh.get(place).clone();
            let outcome = match outcomes[row].take() {
                Some(Err(fault)) => Err(fault.with_result(result)),
                _ => Ok(result),
            };
            if is_remembered {
                self.remember(diary, key(row), outcome.as_ref());
            }
            outcomes[row] = Some(outcome);
        }
        let result_of = |(row, outcome): (usize, Outcome)| {
            outcome.unwrap_or_else(|mut fault| {
                let result = fault.take_result();
                on_fault(row, fault);
                result
            })
        };
        outcomes.into_iter().flatten().enumerate().map(result_of).collect()
    }
}
