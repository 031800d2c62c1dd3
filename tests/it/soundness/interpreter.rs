//! Runs a generated program as an OpenACC runtime with discrete memory would: OpenACC 3.3, §2.6, §2.7 and §2.14.

use std::ops::{ControlFlow, RangeInclusive};

use super::programs::{Action, Block, ELEMENTS, FLAGS, Name, Program, Statement};

/// Each write leaves a new number. Device memory that nothing has set holds none.
type Copy = [Option<u32>; ELEMENTS];

#[derive(Clone, Default)]
struct Array {
    host: Copy,
    device: Copy,
    latest: Copy,
    structured: u32,
    dynamic: u32,
    is_being_written: bool,
    /// Reads in a row count as one use.
    was_just_read: bool,
}

#[derive(Default)]
pub struct Run {
    /// The statements that go wrong, each with the question of the summary that it answers.
    pub failures: Vec<(*const Statement, &'static str)>,
    /// The sums that it prints. One that takes in unset memory is absent.
    pub output: Vec<Option<u32>>,
    pub aborts: bool,
}

struct Machine<'p> {
    program: &'p Program,
    arrays: [Array; 3],
    pointer: usize,
    dummy: usize,
    flags: [bool; FLAGS],
    stamp: u32,
    run: Run,
}

pub fn run(program: &Program, flags: [bool; FLAGS]) -> Run {
    let set = Array { host: [Some(1); ELEMENTS], latest: [Some(1); ELEMENTS], ..Array::default() };
    let arrays = [set.clone(), set.clone(), set];
    let mut machine = Machine { program, arrays, pointer: 0, dummy: 0, flags, stamp: 1, run: Run::default() };
    let aborts = machine.block(&program.main).is_break();
    Run { aborts, ..machine.run }
}

impl Array {
    fn is_present(&self) -> bool {
        self.structured + self.dynamic > 0
    }

    fn arrive(&mut self, copies: bool) {
        if !self.is_present() {
            self.device = if copies { self.host } else { Copy::default() };
        }
    }

    fn leave(&mut self, copies: bool) {
        if !self.is_present() {
            self.host = if copies { self.device } else { self.host };
            self.is_being_written = false;
        }
    }
}

impl Machine<'_> {
    fn index(&self, name: Name) -> usize {
        [0, 1, self.pointer, 2, self.dummy][name as usize]
    }

    fn block(&mut self, block: &Block) -> ControlFlow<()> {
        block.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        match statement {
            Statement::Do(action, name, part) => self.act(statement, *action, self.index(*name), part)?,
            Statement::Wait => self.arrays.iter_mut().for_each(|array| array.is_being_written = false),
            Statement::Point(name) => self.pointer = self.index(*name),
            Statement::Toggle(flag) => self.flags[*flag] ^= true,
            Statement::Call(name) => {
                self.dummy = self.index(*name);
                self.block(&self.program.procedure)?;
            }
            Statement::Region(name, body) => {
                let index = self.index(*name);
                self.arrays[index].arrive(true);
                self.arrays[index].structured += 1;
                self.block(body)?;
                self.arrays[index].structured -= 1;
                self.arrays[index].leave(true);
            }
            Statement::If(flag, yes, no) => self.block(if self.flags[*flag] { yes } else { no })?,
            Statement::Twice(body) | Statement::JumpBack(body) => (0..2).try_for_each(|_| self.block(body))?,
            Statement::JumpOver(flag, _) if self.flags[*flag] => {}
            Statement::JumpOver(_, body) => self.block(body)?,
        }
        ControlFlow::Continue(())
    }

    fn act(&mut self, at: &Statement, action: Action, index: usize, part: &RangeInclusive<usize>) -> ControlFlow<()> {
        use Action::*;
        let (array, run, part) = (&mut self.arrays[index], &mut self.run, part.start() - 1..*part.end());
        if matches!(action, Upload | Download | KernelWrite | QueuedWrite | KernelRead) {
            if !array.is_present() {
                run.failures.push((at, "presence"));
                return ControlFlow::Break(());
            } else if array.is_being_written && action != QueuedWrite {
                run.failures.push((at, "order"));
            }
        }
        let is_repeat = std::mem::replace(&mut array.was_just_read, action == HostRead) && action == HostRead;
        match action {
            Copyin | Create => {
                array.arrive(action == Copyin);
                array.dynamic += 1;
            }
            Copyout | Delete if array.dynamic == 0 => {}
            Copyout | Delete => {
                array.dynamic -= 1;
                array.leave(action == Copyout);
            }
            Upload => array.device[part.clone()].copy_from_slice(&array.host[part]),
            Download => array.host[part.clone()].copy_from_slice(&array.device[part]),
            HostWrite | KernelWrite | QueuedWrite => {
                self.stamp += 1;
                array.latest[part.clone()].fill(Some(self.stamp));
                (if action == HostWrite { &mut array.host } else { &mut array.device })[part].fill(Some(self.stamp));
                array.is_being_written |= action == QueuedWrite;
            }
            HostRead | KernelRead => {
                let seen = &(if action == HostRead { array.host } else { array.device })[part.clone()];
                let is_stale = *seen != array.latest[part] && !is_repeat;
                run.failures.extend(is_stale.then_some((std::ptr::from_ref(at), "freshness")));
                run.output.push(seen.iter().copied().sum());
            }
        }
        ControlFlow::Continue(())
    }
}
