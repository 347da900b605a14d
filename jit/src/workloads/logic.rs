//! Random business rules over one record: the statements of `app`'s models, views and actions.
//!
//! Invariants: every statement feeds the local `total`, which reaches the checksum, so none is padding; every value is
//! an int that stays small; and nothing fails except through the framework's own errors.

use fastrand::Rng;

use super::source::Source;

/// What a model's field holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Int,
    Float,
    Text,
    Flag,
    /// A short list of ints.
    List,
}

#[derive(Clone, Copy)]
pub(super) struct Field {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
}

/// Writes statements about the record in the variable `subject`, with `request` and `total` in scope.
pub(super) struct Logic<'a> {
    pub(super) source: &'a mut Source,
    pub(super) rng: &'a mut Rng,
    pub(super) subject: &'static str,
    /// At least one of each kind.
    pub(super) fields: &'a [Field],
    pub(super) unpredictable: f64,
}

impl Logic<'_> {
    pub(super) fn statements(&mut self, count: std::ops::RangeInclusive<usize>) {
        for _ in 0..self.rng.usize(count) {
            match self.rng.u8(..20) {
                0..=6 => self.assignment(),
                7..=13 => self.decision(),
                14..=18 => self.rare_path(),
                _ => {
                    let (list, rate) = (self.field(Kind::List), self.rng.u8(2..30));
                    self.source.block(format!("for item in {list}"), [&format!("total += item * {rate}")]);
                }
            }
        }
    }

    pub(super) fn field(&mut self, kind: Kind) -> String {
        let candidates: Vec<_> = self.fields.iter().filter(|field| field.kind == kind).collect();
        format!("{}.{}", self.subject, candidates[self.rng.usize(..candidates.len())].name)
    }

    fn assignment(&mut self) {
        let (operator, value) = (["+=", "+=", "+=", "-=", "^="][self.rng.usize(..5)], self.expression());
        self.source.line(format!("total {operator} {value}"));
    }

    fn expression(&mut self) -> String {
        let (field, other, constant) = (self.field(Kind::Int), self.field(Kind::Int), self.rng.u32(2..60));
        match self.rng.u8(..24) {
            0..=3 => format!("{field} * {constant}"),
            4..=6 => format!("{field} + {other} - {constant}"),
            7..=8 => format!("({field} >> {}) + request.user.level", constant % 4 + 1),
            9..=10 => format!("{field} * request.user.level"),
            11..=12 => format!("(request.amount + {field}) & {}", (1 << (constant % 6 + 4)) - 1),
            13 => format!("{field} // {constant}"),
            14..=15 => format!("percent({field}, {constant})"),
            16..=17 => format!("clamp({field} + {constant}, 0, {})", 2000 + constant * 100),
            18 => format!("round_up({field}, {})", 1 << (constant % 4 + 1)),
            19 => format!("distance({field}, {})", 1000 + constant),
            20..=21 => format!("len({}) * {constant}", self.field(Kind::Text)),
            22 => format!("int({} * {constant}.5)", self.field(Kind::Float)),
            _ => format!("TAX_RATES[{}.state]", self.subject),
        }
    }

    /// A branch that is a coin toss, or else goes one way nearly every time, as most of an application's do.
    fn decision(&mut self) {
        let condition = if self.rng.f64() < self.unpredictable {
            format!("request.token & {}", 1 << self.rng.u8(3..28))
        } else if self.rng.bool() {
            self.usual_condition()
        } else {
            self.unusual_condition()
        };
        self.branch(&format!("if {condition}"));
        if self.rng.bool() {
            self.branch("else");
        }
    }

    fn branch(&mut self, header: &str) {
        self.source.open(header);
        (0..self.rng.u8(1..=2)).for_each(|_| self.assignment());
        self.source.close();
    }

    fn usual_condition(&mut self) -> String {
        match self.rng.u8(..6) {
            0 => "request.user.locale == \"en\"".to_owned(),
            1 => format!("{}.state == \"open\"", self.subject),
            2 => format!("request.is_secure and {} >= 0", self.field(Kind::Int)),
            3 => format!("not {}.is_deleted", self.subject),
            4 => format!("request.amount >= {}", self.rng.u8(1..12)),
            _ => self.field(Kind::Flag),
        }
    }

    /// True for one request in a hundred or fewer.
    fn unusual_condition(&mut self) -> String {
        match self.rng.u8(..5) {
            0 => "request.user.is_admin".to_owned(),
            1 => "request.is_preview".to_owned(),
            2 => format!("request.amount > {}", self.rng.u32(990..999)),
            3 => format!("request.user.id == {}", self.rng.u8(..200)),
            _ => format!("{} > {}", self.field(Kind::Int), self.rng.u32(1000..5000)),
        }
    }

    /// Code that runs seldom or never: a warning with a fallback, or a failed check.
    fn rare_path(&mut self) {
        let (field, subject) = (self.field(Kind::Int), self.subject);
        if self.rng.u8(..3) == 0 {
            let raise = format!("raise Invalid(\"{field} of %d cannot be %d\" % ({subject}.id, {field}))");
            self.source.block(format!("if {field} < 0"), [&raise]);
        } else {
            let (condition, fallback) = (self.unusual_condition(), self.expression());
            let warn = format!("request.log.warn(\"%s saw {field} at %d\" % (request.user.name, {field}))");
            self.source.block(format!("if {condition}"), [&warn, &format!("total = {fallback}")]);
        }
    }
}
