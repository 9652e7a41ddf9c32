//! Remembers the results of functions that turn out to be slow or that ask for it, by a hash of their arguments.
//!
//! So a slow step is a barrier by itself, wherever an edit moves it: no row that it has seen is computed again, not
//! even to take it back. A result is forgotten when a row that gave it is retracted.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use freshet_plan::primitive::Primitive;
use freshet_plan::{
    Batch, Body, Column, Cost, Expr, Fault, Fingerprint, Node, Outcome, Row, RunError, Value, lock, row,
};

use crate::index::{Reader, Share};
use crate::store::{Base, Generations, RunWriter, Store};
use crate::varint;

/// A look-up costs a few microseconds, so a call must cost well more to be worth remembering.
const SLOW_CALL: Duration = Duration::from_micros(20);

pub fn costly_functions(node: &Node) -> Vec<Fingerprint> {
    let mut functions = Vec::new();
    if let Primitive::Map(steps) = node.primitive() {
        steps.iter().flat_map(|step| step.exprs()).for_each(|expr| {
            expr.walk(&mut |part| match part {
                Expr::Call(function, ..) if function.traits().cost == Cost::Costly => {
                    functions.push(function.fingerprint())
                }
                _ => {}
            });
        });
    }
    functions
}

/// What became of one result in an epoch. If several things did, the first of these counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Computed,
    Used,
    Retracted,
}

/// One call's experience on one worker, in one epoch.
#[derive(Default)]
pub struct Diary {
    base: Base,
    results: Vec<(Row, Fate, Row)>,
    calls: u64,
    time: Duration,
    /// Whether a function that is always remembered was called.
    insisted: bool,
}

impl Diary {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        varint::put(self.insisted.into(), &mut bytes);
        varint::put(self.calls, &mut bytes);
        varint::put(self.time.as_nanos() as u64, &mut bytes);
        for (key, fate, result) in &self.results {
            varint::put_bytes(key, &mut bytes);
            varint::put(*fate as u64, &mut bytes);
            varint::put_bytes(result, &mut bytes);
        }
        bytes
    }

    pub fn decode(mut bytes: &[u8]) -> Diary {
        let insisted = varint::take(&mut bytes) == 1;
        let (calls, time) = (varint::take(&mut bytes), Duration::from_nanos(varint::take(&mut bytes)));
        let mut results = Vec::new();
        while !bytes.is_empty() {
            let key = Row::new(varint::take_bytes(&mut bytes));
            let fate = [Fate::Computed, Fate::Used, Fate::Retracted][varint::take(&mut bytes) as usize];
            results.push((key, fate, Row::new(varint::take_bytes(&mut bytes))));
        }
        Diary { results, calls, time, insisted, ..Diary::default() }
    }

    fn is_worth_keeping(&self) -> bool {
        self.insisted
            || !self.base.is_empty()
            || self.time.as_nanos() >= SLOW_CALL.as_nanos() * u128::from(self.calls)
    }
}

/// The results of one function, for all workers.
pub struct Memo {
    base: Base,
    diaries: Mutex<Vec<Arc<Mutex<Diary>>>>,
}

impl Memo {
    pub fn new(base: Base) -> Self {
        Memo { base, diaries: Mutex::default() }
    }

    /// What all calls in this process have experienced since this was last asked.
    pub fn take_diary(&self) -> Diary {
        let mut all = Diary::default();
        for diary in lock(&self.diaries).iter() {
            let diary = &mut *lock(diary);
            all.results.append(&mut diary.results);
            all.insisted |= diary.insisted;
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

    /// Adds the epoch's results to `saved`. If `saw_all_rows`, results that went unused may be dropped.
    pub fn save(
        &self,
        saved: &mut Generations,
        saw_all_rows: bool,
        store: &Arc<Store>,
    ) -> Result<(), RunError> {
        let mut all = Diary { base: Base::open(store, saved), ..self.take_diary() };
        if all.is_worth_keeping() {
            all.results.sort_unstable();
            all.results.dedup_by(|later, first| later.0 == first.0);
            let entries: u64 = saved.runs().map(|run| run.entries).sum();
            let afresh = saw_all_rows && entries > 4 * all.results.len() as u64 + 1000;
            let mut writer = RunWriter::new(store);
            for (key, fate, result) in &all.results {
                match (fate, afresh) {
                    (Fate::Computed, _) | (Fate::Used, true) => writer.push(key, result, 1)?,
                    (Fate::Retracted, false) => writer.push(key, result, -1)?,
                    _ => {}
                }
            }
            if afresh {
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
    retracting: Arc<AtomicBool>,
    has_calls: bool,
}

impl MemoUser {
    /// The expression, with each call that has a memo going through it.
    pub fn attach(&mut self, expr: &mut Expr, memo_of: &dyn Fn(Fingerprint) -> Option<Arc<Memo>>) {
        expr.for_each_part_mut(|part, _| self.attach(part, memo_of));
        if let Expr::Call(function, ..) = expr
            && let Some(memo) = memo_of(function.fingerprint())
        {
            let diary = Arc::new(Mutex::new(Diary { base: memo.base.clone(), ..Diary::default() }));
            lock(&memo.diaries).push(Arc::clone(&diary));
            let retracting = Arc::clone(&self.retracting);
            *function =
                function.with_body(Arc::new(Remembering { function: function.clone(), diary, retracting }));
            self.has_calls = true;
        }
    }

    /// Runs the batch, in two parts if the calls must tell rows gained from rows lost.
    pub fn run(&self, batch: Batch, mut run: impl FnMut(Batch)) {
        if !self.has_calls {
            return run(batch);
        }
        for retracting in [false, true] {
            let rows: Vec<_> =
                (0..batch.len()).filter(|&row| (batch.copies[row] < 0) == retracting).collect();
            self.retracting.store(retracting, Ordering::Relaxed);
            if rows.len() == batch.len() {
                return run(batch);
            }
            run(batch.gather(&rows));
        }
    }
}

struct Remembering {
    function: freshet_plan::Function,
    diary: Arc<Mutex<Diary>>,
    retracting: Arc<AtomicBool>,
}

fn key_of<'a>(arguments: impl Iterator<Item = &'a Value>) -> Row {
    let mut bytes = Vec::new();
    arguments.for_each(|argument| row::pack(argument, &mut bytes));
    // Fifteen bytes need no allocation.
    Row::new(&Fingerprint::of(bytes).0.to_le_bytes()[..15])
}

impl Remembering {
    fn recall(&self, diary: &mut Diary, reader: &mut Reader, key: Row) -> Option<Value> {
        reader.seek(&key);
        let result = std::iter::from_fn(|| {
            reader.next_value(|result, _, copies| (copies > 0).then(|| Row::new(result)))
        })
        .flatten()
        .next()?;
        let value = row::unpack(&mut &result[..]);
        let fate = if self.retracting.load(Ordering::Relaxed) { Fate::Retracted } else { Fate::Used };
        diary.results.push((key, fate, result));
        Some(value)
    }

    /// Counts calls that began at `start`, and says whether to remember their results.
    fn count(&self, diary: &mut Diary, calls: usize, start: Instant) -> bool {
        diary.calls += calls as u64;
        diary.time += start.elapsed();
        diary.insisted = self.function.traits().always_remembered;
        diary.is_worth_keeping() && !self.retracting.load(Ordering::Relaxed)
    }
}

fn computed(key: Row, result: &Value) -> (Row, Fate, Row) {
    let mut bytes = Vec::new();
    row::pack(result, &mut bytes);
    (key, Fate::Computed, Row::new(&bytes))
}

/// A call that raised a fault is not remembered, so that it raises it again.
impl Body for Remembering {
    fn call(&self, arguments: &[&Value]) -> Outcome {
        let (diary, key) = (&mut *lock(&self.diary), || key_of(arguments.iter().copied()));
        if !diary.base.is_empty()
            && let Some(result) =
                self.recall(diary, &mut Reader::new(&diary.base.clone(), Vec::new(), Vec::new()), key())
        {
            return Ok(result);
        }
        let start = Instant::now();
        let result = self.function.body().call(arguments)?;
        if self.count(diary, 1, start) {
            diary.results.push(computed(key(), &result));
        }
        Ok(result)
    }

    fn call_batch(
        &self,
        arguments: &[Column],
        rows: usize,
        on_fault: &mut dyn FnMut(usize, Fault),
    ) -> Column {
        let (diary, key) = (&mut *lock(&self.diary), |row| key_of(arguments.iter().map(|it| it.get(row))));
        let mut results = vec![None; rows];
        if !diary.base.is_empty() {
            let mut reader = Reader::new(&diary.base, Vec::new(), Vec::new());
            for (row, result) in results.iter_mut().enumerate() {
                reader.rewind();
                *result = self.recall(diary, &mut reader, key(row));
            }
        }
        let unknown: Vec<_> = (0..rows).filter(|&row| results[row].is_none()).collect();
        let columns =
            arguments.iter().map(|it| if unknown.len() == rows { it.clone() } else { it.gather(&unknown) });
        let (columns, mut faulty, start) =
            (Vec::from_iter(columns), vec![false; unknown.len()], Instant::now());
        let fresh = self.function.body().call_batch(&columns, unknown.len(), &mut |place, fault| {
            faulty[place] = true;
            on_fault(unknown[place], fault);
        });
        let remember = self.count(diary, unknown.len(), start);
        for (place, &row) in unknown.iter().enumerate() {
            if remember && !faulty[place] {
                diary.results.push(computed(key(row), fresh.get(place)));
            }
            results[row] = Some(fresh.get(place).clone());
        }
        results.into_iter().flatten().collect()
    }
}
