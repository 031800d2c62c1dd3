//! Random programs that move data, and their Fortran.

use std::ops::RangeInclusive;

use fastrand::Rng;

pub const ELEMENTS: usize = 4;
pub const FLAGS: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Name {
    A,
    B,
    Pointer,
    /// Only ever passed to the procedure, so that no directive needs its parent.
    Component,
    Dummy,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Copyin,
    Create,
    Copyout,
    Delete,
    Upload,
    Download,
    HostWrite,
    HostRead,
    KernelWrite,
    QueuedWrite,
    KernelRead,
}

pub enum Statement {
    Do(Action, Name, RangeInclusive<usize>),
    Wait,
    Point(Name),
    Toggle(usize),
    Call(Name),
    Region(Name, Block),
    If(usize, Block, Block),
    Twice(Block),
    /// As `Twice`, by a backward jump.
    JumpBack(Block),
    /// Jumps over the block if the flag is set.
    JumpOver(usize, Block),
}

pub type Block = Vec<Statement>;

pub struct Program {
    pub main: Block,
    pub procedure: Block,
}

struct Generator<'r> {
    rng: &'r mut Rng,
    names: &'static [Name],
    has_queues: bool,
}

impl Generator<'_> {
    fn block(&mut self, depth: u32) -> Block {
        (0..self.rng.usize(1..3 + depth as usize)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: u32) -> Statement {
        use Action::*;
        let (name, flag) = (*self.rng.choice(self.names).unwrap(), self.rng.usize(..FLAGS));
        let is_main = !self.names.contains(&Name::Dummy);
        match self.rng.u8(..if depth == 0 { 18 } else { 24 }) {
            0 if self.has_queues => Statement::Wait,
            1 | 2 if self.has_queues => Statement::Do(QueuedWrite, name, 1..=ELEMENTS),
            3 => Statement::Point(self.rng.choice([Name::A, Name::B]).unwrap()),
            4 => Statement::Toggle(flag),
            5..=7 if is_main => Statement::Call(self.rng.choice([name, Name::Component]).unwrap()),
            8 | 9 => Statement::Do(self.rng.choice([Copyin, Create, Copyout, Delete]).unwrap(), name, 1..=ELEMENTS),
            18 if name != Name::Pointer => Statement::Region(name, self.block(depth - 1)),
            19 | 20 => Statement::If(flag, self.block(depth - 1), self.block(depth - 1)),
            21 => Statement::Twice(self.block(depth - 1)),
            22 => Statement::JumpBack(self.block(depth - 1)),
            23 => Statement::JumpOver(flag, self.block(depth - 1)),
            _ => {
                let action = self.rng.choice([Upload, Download, HostWrite, HostRead, KernelWrite, KernelRead]);
                Statement::Do(action.unwrap(), name, self.rng.choice([1..=4, 1..=4, 1..=2, 3..=4, 2..=2]).unwrap())
            }
        }
    }
}

impl Program {
    pub fn random(rng: &mut Rng, has_queues: bool) -> Self {
        let mapped = [Name::A, Name::B].into_iter().filter(|_| rng.u8(..5) > 0);
        let mut main: Block = mapped.map(|name| Statement::Do(Action::Copyin, name, 1..=ELEMENTS)).collect();
        let mut generator = Generator { rng, names: &[Name::A, Name::A, Name::B, Name::Pointer], has_queues };
        main.extend(generator.block(2).into_iter().chain(generator.block(1)));
        generator.names = &[Name::Dummy];
        let body = generator.block(1);
        Self { main, procedure: if generator.rng.bool() { body } else { vec![Statement::Region(Name::Dummy, body)] } }
    }

    /// The text, and the line of each statement by its address.
    pub fn fortran(&self) -> (String, Vec<(*const Statement, usize)>) {
        let mut text = Text::default();
        text.add("module fields\ntype box\ninteger, allocatable :: v(:)\nend type\ntype(box) :: held");
        text.add("integer, target :: a(4), b(4)\ninteger, pointer :: p(:)\ninteger :: stamp = 1\nlogical :: f0, f1");
        text.add("contains\nsubroutine step(x)\ninteger, target :: x(4)\ninteger :: i, total, turn(0:999), value");
        text.block(&self.procedure);
        text.add("end subroutine\nend module\nprogram random\nuse fields\ninteger :: i, total, turn(0:999), value");
        text.add("read *, f0, f1\nallocate(held%v(4))\na = stamp\nb = stamp\nheld%v = stamp\np => a");
        text.block(&self.main);
        text.add("!$acc wait\nend program");
        (text.lines.join("\n") + "\n", text.places)
    }
}

#[derive(Default)]
struct Text {
    lines: Vec<String>,
    places: Vec<(*const Statement, usize)>,
}

fn spelt(name: Name) -> &'static str {
    ["a", "b", "p", "held%v", "x"][name as usize]
}

impl Text {
    fn add(&mut self, text: &str) {
        self.lines.extend(text.lines().map(String::from));
    }

    fn around(&mut self, before: &str, block: &Block, after: &str) {
        self.add(before);
        self.block(block);
        self.add(after);
    }

    fn block(&mut self, block: &Block) {
        for statement in block {
            let line = self.lines.len() + 1;
            self.places.push((statement, line));
            match statement {
                Statement::Do(action, name, part) => self.action(*action, spelt(*name), part),
                Statement::Wait => self.add("!$acc wait(1)"),
                Statement::Point(name) => self.add(&format!("p => {}", spelt(*name))),
                Statement::Toggle(flag) => self.add(&format!("f{flag} = .not. f{flag}")),
                Statement::Call(name) => self.add(&format!("call step({})", spelt(*name))),
                Statement::Region(name, body) => {
                    self.around(&format!("!$acc data copy({})", spelt(*name)), body, "!$acc end data")
                }
                Statement::If(flag, yes, no) => {
                    self.around(&format!("if (f{flag}) then"), yes, "else");
                    self.around("", no, "end if");
                }
                Statement::Twice(body) => self.around(&format!("do k{line} = 1, 2"), body, "end do"),
                Statement::JumpBack(body) => self.around(
                    &format!("turn({line}) = 0\n{line} turn({line}) = turn({line}) + 1"),
                    body,
                    &format!("if (turn({line}) < 2) goto {line}"),
                ),
                Statement::JumpOver(flag, body) => {
                    self.around(&format!("if (f{flag}) goto {line}"), body, &format!("{line} continue"))
                }
            }
        }
    }

    fn action(&mut self, action: Action, name: &str, part: &RangeInclusive<usize>) {
        let (low, high) = (part.start(), part.end());
        let section = if *part == (1..=ELEMENTS) { name.into() } else { format!("{name}({low}:{high})") };
        let write = format!("do i = {low}, {high}\n{name}(i) = value\nend do");
        let read = format!("total = 0\ndo i = {low}, {high}\ntotal = total + {name}(i)\nend do");
        let next = "stamp = stamp + 1\nvalue = stamp";
        self.add(&match action {
            Action::Copyin => format!("!$acc enter data copyin({name})"),
            Action::Create => format!("!$acc enter data create({name})"),
            Action::Copyout => format!("!$acc exit data copyout({name})"),
            Action::Delete => format!("!$acc exit data delete({name})"),
            Action::Upload => format!("!$acc update device({section})"),
            Action::Download => format!("!$acc update self({section})"),
            Action::HostWrite => format!("{next}\n{write}"),
            Action::HostRead => format!("{read}\nprint '(i0)', total"),
            Action::KernelWrite => format!("{next}\n!$acc serial present({name})\n{write}\n!$acc end serial"),
            Action::QueuedWrite => format!("{next}\n!$acc serial present({name}) async(1)\n{write}\n!$acc end serial"),
            Action::KernelRead => {
                format!("!$acc serial present({name}) copyout(total)\n{read}\n!$acc end serial\nprint '(i0)', total")
            }
        });
    }
}
