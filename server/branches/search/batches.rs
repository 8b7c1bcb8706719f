//! Makes the search's next batch: chooses a tactic, an entry of the corpus, and what to change in it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::buffers::{Buffer, Frame, Layouts};
use super::bytes::{ByteMutator, piece};
use super::corpus::Study;
use super::mutate::{self, Mutator};
use super::samples::Samples;
use super::shares::Tactic;
use super::stretch::Stretcher;
use super::{LONGEST_BATCH, Searcher, is_whole_program, rewrites};
use crate::branches::Job;
use crate::harness::LONGEST;
use crate::harness::tape::Draw;
use crate::replay::{Batch, MOST_TIES, Mode, ReplayError, Request};

/// The first runs invent everything, and so try each style of value alone.
const FIRST_FRESH_RUNS: u64 = 256;
/// About 3 ms.
const STEPS_IN_A_BATCH: u64 = 300_000;
const STEPS_OF_A_LONG_INPUT: u64 = 3_000_000;
const MOST_BUFFERS_STUDIED: usize = 4;
const MOST_SHARED: usize = 1000;
const SAMPLES_IN_A_BATCH: usize = 8;

pub struct Attempt {
    pub tactic: Tactic,
    pub level: usize,
    pub request: Request,
    pub batch: Batch,
    /// None of those may be left out.
    pub has_seeds: bool,
    /// That of the bytes in which alone its jobs differ from an entry.
    pub changed_site: Option<u32>,
}

/// What is known about the unit's buffers.
#[derive(Default)]
pub struct Contents {
    layouts: Layouts,
    /// By the site of their bytes.
    known: HashMap<u32, Known>,
    samples: Samples,
    loops: HashSet<u32>,
}

#[derive(Default)]
struct Known {
    /// How often a change of it alone has led to new code. An output that is never read has none.
    finds: usize,
    contents: Vec<Arc<[u8]>>,
}

impl Contents {
    fn buffers(&mut self, job: &Job, draws: &[Draw]) -> Vec<Buffer> {
        let longest_stream = job.unit().sizes().last().map_or(0, |largest| 2 * largest).max(LONGEST);
        self.layouts.buffers(draws, &job.program.sites, longest_stream as usize)
    }

    /// Remembers what the buffers held in a run that took a new edge, also for the file's other units.
    pub fn note_find(&mut self, job: &Job, draws: &[Draw], changed_site: Option<u32>) {
        let buffers = self.buffers(job, draws);
        let is_only_one = buffers.iter().filter(|it| it.holds_bytes()).count() == 1;
        for buffer in buffers.iter().rev().filter(|it| it.holds_bytes()).take(MOST_BUFFERS_STUDIED) {
            let known = self.known.entry(buffer.like.site).or_default();
            if changed_site.is_none_or(|site| site == buffer.like.site) {
                let bytes: Arc<[u8]> = buffer.bytes(draws).into();
                known.finds += usize::from(changed_site.is_some());
                known.contents.push(bytes.clone());
                let mut lessons = job.lessons.learnt();
                let shared = lessons.contents.entry(job.unit_index).or_default();
                shared.extend(
                    ((is_only_one || known.finds > 0) && shared.len() < MOST_SHARED).then_some(bytes),
                );
            }
        }
    }

    /// The position of one of the buffers of bytes, mostly of one whose changes have led somewhere.
    fn choose(&self, buffers: &[Buffer], random: &mut fastrand::Rng) -> Option<usize> {
        let (mut total, mut chosen) = (0, None);
        for (position, buffer) in buffers.iter().enumerate().filter(|(_, buffer)| buffer.holds_bytes()) {
            let weight = 1 + self.known.get(&buffer.like.site).map_or(0, |known| known.finds.min(30));
            total += weight;
            chosen = if random.usize(..total) < weight { Some(position) } else { chosen };
        }
        chosen
    }
}

impl Searcher<'_> {
    pub(super) fn gather_samples(&mut self) {
        if let Some(progress) = self.progress.as_ref().filter(|_| !self.contents.known.is_empty()) {
            self.contents.samples.gather(self.job, |block| progress.wanted.contains(&block));
        }
    }

    pub(super) async fn next_attempt(&mut self) -> Result<Attempt, ReplayError> {
        let seeds = self.job.seeds.take();
        let is_under_way = self.runs > FIRST_FRESH_RUNS && seeds.is_empty() && !is_whole_program(self.job);
        let tactic = self.shares.next(|tactic| match tactic {
            _ if !is_under_way => false,
            Tactic::Bytes => !self.contents.known.is_empty(),
            Tactic::Samples => !self.contents.samples.untried.is_empty(),
            Tactic::Values | Tactic::Stretch => {
                !self.job.unit().caps.is_empty() || !self.job.unit().stubs.is_empty()
            }
        });
        let level = if tactic == Tactic::Values { self.pace.next_level() } else { 0 };
        let (request, batch) = (self.pace.request(level), Batch::default());
        self.session.exchange.set_ties(&[])?;
        self.session.exchange.set_realigning(is_under_way)?;
        let mut attempt =
            Attempt { tactic, level, request, batch, has_seeds: !seeds.is_empty(), changed_site: None };
        if self.runs == 0 {
            attempt.batch.push([], 0);
        }
        for seed in seeds {
            if attempt.batch.is_full() {
                self.job.seeds.offer(seed);
            } else {
                attempt.batch.push(seed.0, self.random.u64(1..));
            }
        }
        let chosen =
            self.corpus.choose(&mut self.random, level).filter(|_| self.runs > FIRST_FRESH_RUNS || level > 0);
        let is_fresh = tactic == Tactic::Values && self.random.u8(..8) < if level == 0 { 1 } else { 4 };
        let Some(index) = chosen.filter(|_| !is_fresh) else {
            (0..self.pace.batch_size(level)).for_each(|_| attempt.batch.push([], self.random.u64(1..)));
            return Ok(attempt);
        };
        if tactic != Tactic::Values {
            let room = if tactic == Tactic::Bytes { 0 } else { STEPS_OF_A_LONG_INPUT };
            let steps = self.corpus.entries[index].steps.min(STEPS_OF_A_LONG_INPUT);
            attempt.request.step_limit = attempt.request.step_limit.max(room).max(4 * steps);
        }
        if self.corpus.entries[index].study.is_none() {
            self.corpus.entries[index].study = Some(self.study(index, attempt.request).await?);
        }
        self.keep_ties(index)?;
        let buffers = self.corpus.entries[index].study.as_ref().map_or(&[][..], |study| &study.buffers);
        let position = self.contents.choose(buffers, &mut self.random);
        let before = attempt.batch.count();
        match (tactic, position) {
            (Tactic::Stretch, _) => self.stretch(&mut attempt, index, position),
            (Tactic::Samples, Some(position)) => self.plant_samples(&mut attempt, index, position),
            (Tactic::Bytes, Some(position)) => self.change_bytes(&mut attempt, index, position),
            _ => self.change_values(&mut attempt, index),
        }
        let entry = &mut self.corpus.entries[index];
        entry.spent += (attempt.batch.count() - before) * entry.cost();
        Ok(attempt)
    }

    async fn study(&mut self, index: usize, request: Request) -> Result<Study, ReplayError> {
        let draws = &self.corpus.entries[index].draws;
        let tape = Batch::of(draws.iter().map(|draw| draw.value), 0);
        let request = Request { mode: Mode::Compare, ..request };
        let Some(reply) = self.session.run(request, &tape, LONGEST_BATCH).await? else {
            return Ok(Study::default());
        };
        // Most of the work is here, in reading what it compared.
        self.clock.count(reply.work.saturating_mul(8));
        let mut compares = self.session.exchange.compares(&reply)?;
        if is_whole_program(self.job) {
            return Ok(Study { solutions: mutate::solutions(draws, &compares), ..Study::default() });
        }
        self.stubborn.note(&self.corpus.entries[index], &compares);
        let texts = self.session.exchange.compared_texts()?;
        let mut study = Study { buffers: self.contents.buffers(self.job, draws), ..Study::default() };
        let of_bytes = study.buffers.iter().enumerate().rev().filter(|(_, buffer)| buffer.holds_bytes());
        for (position, buffer) in of_bytes.take(MOST_BUFFERS_STUDIED) {
            let bytes = buffer.bytes(draws);
            self.contents.known.entry(buffer.like.site).or_default();
            study
                .rewrites
                .insert(position, (rewrites::rewrites(&bytes, &compares, &texts, &mut self.random), 0));
            study.ties.extend(rewrites::ties(&bytes, &compares, &texts, &mut self.contents.loops));
        }
        texts.iter().filter(|it| it.is_equal || it.is_search).for_each(|it| self.words.learn(&it.texts[1]));
        if !study.rewrites.is_empty() {
            // Most of them are of bytes, which the rewrites cover.
            self.random.shuffle(&mut compares);
            compares.sort_by_key(|compare| compare.was_ever_equal);
            compares.truncate(32);
        }
        study.solutions = mutate::solutions(draws, &compares);
        Ok(study)
    }

    /// Mending costs runs, so a tie that may be chance is kept only now and then.
    fn keep_ties(&mut self, index: usize) -> Result<(), ReplayError> {
        let Some(study) = self.corpus.entries[index].study.as_ref().filter(|it| !it.ties.is_empty()) else {
            return Ok(());
        };
        let (keeps_sure, keeps_others) = (self.random.u8(..4) > 0, self.random.u8(..4) == 0);
        let kept = study.ties.iter().filter(|tie| keeps_sure && (tie.is_sure || keeps_others));
        let places: Vec<u32> = kept.map(|tie| tie.place).collect();
        Ok(self.session.exchange.set_ties(&self.random.choose_multiple(places, MOST_TIES))?)
    }

    /// Past the end of most tapes the runtime invents, and past the others it gives zeros.
    fn seed(random: &mut fastrand::Rng) -> u64 {
        if random.u8(..8) == 0 { 0 } else { random.u64(1..) }
    }

    fn change_values(&mut self, attempt: &mut Attempt, index: usize) {
        let (words, corpus, sites) = (&self.words, &self.corpus, &self.job.program.sites);
        let mut mutator = Mutator { random: &mut self.random, words, corpus, sites };
        let mut size = self.pace.batch_size(attempt.level);
        if !is_whole_program(self.job) {
            size = size.min(1 + STEPS_IN_A_BATCH / corpus.entries[index].cost());
            attempt.request.step_limit += 2 * corpus.entries[index].steps.min(STEPS_OF_A_LONG_INPUT);
        }
        let (tried, mut made) = (corpus.entries[index].tries, 0);
        while made < size as usize && !attempt.batch.is_full() {
            let draws = mutator.mutant(index, tried + made);
            attempt.batch.push(draws.into_iter().map(|draw| draw.value), Self::seed(mutator.random));
            made += 1;
        }
        self.corpus.entries[index].tries += made;
    }

    /// A buffer's first mutants are its rewrites.
    fn change_bytes(&mut self, attempt: &mut Attempt, index: usize, position: usize) {
        let entry = &mut self.corpus.entries[index];
        let size = (STEPS_IN_A_BATCH / entry.cost()).clamp(4, 512);
        let Some(study) = &mut entry.study else { return };
        let (buffer, (rewrites, tried)) =
            (&study.buffers[position], study.rewrites.entry(position).or_default());
        let (frame, bytes) = (Frame::around(buffer, &entry.draws), buffer.bytes(&entry.draws));
        let own = self.contents.known.get(&buffer.like.site).map_or(&[][..], |known| &known.contents);
        let others = if self.random.u8(..3) == 0 { &self.contents.samples.all } else { own };
        let others = if others.is_empty() { own } else { others };
        let mut mutator = ByteMutator { random: &mut self.random, words: &self.words, rewrites, others };
        while attempt.batch.count() < size && !attempt.batch.is_full() {
            let mutant = match rewrites.get(*tried) {
                Some(rewrite) => {
                    let mut rewritten = bytes.clone();
                    rewrite.apply(&mut rewritten);
                    rewritten
                }
                None => mutator.mutant(&bytes),
            };
            *tried += 1;
            frame.push(&mut attempt.batch, mutant, Self::seed(mutator.random));
        }
        attempt.changed_site = Some(buffer.like.site);
    }

    /// Each sample is tried whole and in pieces. Half of them come up again, for another entry or buffer.
    fn plant_samples(&mut self, attempt: &mut Attempt, index: usize, position: usize) {
        let entry = &self.corpus.entries[index];
        let Some(buffer) = entry.study.as_ref().map(|study| &study.buffers[position]) else { return };
        let (frame, untried) = (Frame::around(buffer, &entry.draws), &mut self.contents.samples.untried);
        for _ in 0..SAMPLES_IN_A_BATCH {
            let Some(sample) = untried.pop_front() else { break };
            let pieces = (sample.len() / 64).min(8);
            for _ in 0..pieces {
                frame.push(&mut attempt.batch, piece(&mut self.random, &sample, 128).to_vec(), 0);
            }
            frame.push(&mut attempt.batch, sample.to_vec(), 0);
            untried.extend(self.random.bool().then_some(sample));
            if attempt.batch.is_full() {
                break;
            }
        }
        attempt.changed_site = Some(buffer.like.site);
    }

    fn stretch(&mut self, attempt: &mut Attempt, index: usize, position: Option<usize>) {
        const JOBS: u64 = 8;
        let (entry, unit) = (&self.corpus.entries[index], self.job.unit());
        let Some(study) = &entry.study else { return };
        let buffer = position.map(|position| &study.buffers[position]).filter(|_| self.random.u8(..3) > 0);
        let (words, sites, sizes, calls) =
            (&self.words, &self.job.program.sites, unit.sizes(), unit.calls_first());
        let mut stretcher =
            Stretcher { random: &mut self.random, words, sites, sizes, calls, own_call: unit.own_call() };
        let framed = buffer.map(|it| (Frame::around(it, &entry.draws), it.bytes(&entry.draws), it.longest()));
        while attempt.batch.count() < JOBS && !attempt.batch.is_full() {
            let seed = Self::seed(stretcher.random);
            match &framed {
                Some((frame, bytes, most)) => {
                    frame.push(&mut attempt.batch, stretcher.bytes(bytes, *most), seed)
                }
                None => {
                    let draws = stretcher.tape(&entry.draws, &study.buffers);
                    attempt.batch.push(draws.into_iter().map(|draw| draw.value), seed);
                }
            }
        }
    }
}
