//! Generates `app`: many resources on one small framework, in the shape of a Rails application.
//!
//! A resource is a model with its own fields and rules, a table of records, a policy, two views, a controller, and
//! panels that other resources' pages show. Its records belong to those of an earlier resource, whose rules it uses.

use fastrand::Rng;

use super::logic::{Field, Kind, Logic};
use super::source::Source;

const FRAMEWORK: &str = include_str!("../../workloads/app_framework.py");

const NOUNS: [&str; 16] = [
    "Account", "Article", "Booking", "Campaign", "Comment", "Contract", "Coupon", "Invoice", "Message", "Order",
    "Payment", "Project", "Refund", "Review", "Shipment", "Ticket",
];
const RULES: [&str; 10] =
    ["balance", "discount", "fee", "priority", "quota", "rank", "risk", "score", "subtotal", "tax"];
const FIELDS: [(Kind, &[&str]); 5] = [
    (Kind::Int, &["price", "quantity", "views", "credit", "age", "position", "stock", "votes"]),
    (Kind::Float, &["weight", "rating", "ratio"]),
    (Kind::Text, &["title", "label", "slug", "author"]),
    (Kind::Flag, &["is_visible", "is_verified", "is_enabled"]),
    (Kind::List, &["lines", "history"]),
];
const RULES_PER_MODEL: usize = 5;
const ACTIONS: [&str; 3] = ["index", "show", "update"];
const PANELS: [&str; 3] = ["badge", "summary", "chart"];
const PANELS_PER_PAGE: std::ops::RangeInclusive<usize> = 8..=16;

/// The settings from which an application is generated. The same settings give the same program.
#[derive(Clone, Debug, PartialEq)]
pub struct App {
    pub seed: u64,
    /// The size: each resource adds [`App::FUNCTIONS_PER_RESOURCE`] functions and three routes.
    pub resources: usize,
    /// Rows in each resource's table, which sets the size of the data. A row takes about 200 bytes.
    pub records: usize,
    /// The share of decisions that are coin tosses, from 0 to 1.
    pub unpredictable: f64,
    /// Requests to serve when the command line gives no number.
    pub requests: usize,
}

impl Default for App {
    fn default() -> Self {
        Self { seed: 1, resources: 80, records: 4, unpredictable: 0.03, requests: 100_000 }
    }
}

/// One resource's names.
struct Resource {
    class: String,
    /// The class's name in lower case.
    name: String,
    fields: Vec<Field>,
    rules: Vec<&'static str>,
}

impl App {
    pub const FUNCTIONS_PER_RESOURCE: usize = RULES_PER_MODEL + ACTIONS.len() + PANELS.len() + 6;

    /// The program's text.
    pub fn source(&self) -> String {
        let mut generator = Generator { app: self, rng: Rng::with_seed(self.seed), source: Source::default() };
        let mut resources = Vec::new();
        for number in 0..self.resources.max(1) {
            let resource = generator.resource(number);
            let parent = (number > 0).then(|| &resources[generator.rng.usize(..number)]);
            generator.model(&resource, parent);
            generator.policy(&resource);
            generator.views(&resource);
            generator.controller(&resource);
            generator.panels(&resource);
            resources.push(resource);
        }
        generator.routes(&resources);
        format!("{FRAMEWORK}{}application.run({})\n", generator.source.text, self.requests)
    }
}

struct Generator<'a> {
    app: &'a App,
    rng: Rng,
    source: Source,
}

impl Generator<'_> {
    fn resource(&mut self, number: usize) -> Resource {
        let class = format!("{}{}", NOUNS[number % NOUNS.len()], number / NOUNS.len() + 1);
        let mut fields = Vec::new();
        for (kind, names) in FIELDS {
            let count = if kind == Kind::Int { self.rng.usize(3..=5) } else { self.rng.usize(1..names.len()) };
            fields.extend(self.rng.choose_multiple(names, count).into_iter().map(|&name| Field { name, kind }));
        }
        self.rng.shuffle(&mut fields);
        Resource { name: class.to_lowercase(), class, fields, rules: self.rng.choose_multiple(RULES, RULES_PER_MODEL) }
    }

    fn logic<'a>(&'a mut self, resource: &'a Resource, subject: &'static str) -> Logic<'a> {
        let (source, rng) = (&mut self.source, &mut self.rng);
        Logic { source, rng, subject, fields: &resource.fields, unpredictable: self.app.unpredictable }
    }

    fn model(&mut self, resource: &Resource, parent: Option<&Resource>) {
        let Resource { class, name, fields, rules } = resource;
        self.source.open(format!("class {class}(Record)"));
        self.source.open("def __init__(self, number)");
        self.source.line("super().__init__(number)");
        for field in fields {
            let value = self.initial_value(field.kind);
            self.source.line(format!("self.{} = {value}", field.name));
        }
        if let Some(parent) = parent {
            self.source.line(format!("self.parent = {0}_table[number * 7 % len({0}_table)]", parent.name));
        }
        self.source.close();

        for (position, rule) in rules.iter().enumerate() {
            self.source.open(format!("def {rule}(self, request)"));
            // The first two rules call nothing, which keeps a request's cost the same at every size.
            let start = match (position, parent) {
                (2, _) => format!("self.{}(request)", rules[0]),
                (3, _) => format!("self.{}(request)", rules[1]),
                (4, Some(parent)) => format!("self.parent.{}(request)", parent.rules[self.rng.usize(..2)]),
                _ => self.logic(resource, "self").field(Kind::Int),
            };
            self.source.line(format!("total = {start}"));
            self.logic(resource, "self").statements(2..=5);
            self.source.line("return total & 65535");
            self.source.close();
        }
        self.validation(resource);
        self.source.close();
        let records = self.app.records.max(1);
        self.source.line(format!("{name}_table = [{class}(number) for number in range({records})]"));
    }

    fn initial_value(&mut self, kind: Kind) -> String {
        let (factor, offset) = (self.rng.u32(3..90), self.rng.u32(1..500));
        match kind {
            Kind::Int => format!("(number * {factor} + {offset}) % 1000"),
            Kind::Float => format!("(number % 50 + {offset}) / {factor}"),
            Kind::Text => format!("WORDS[(number + {offset}) % len(WORDS)]"),
            Kind::Flag => "number % 100 != 99".to_owned(),
            Kind::List => format!("[number % {factor}, {offset}]"),
        }
    }

    fn validation(&mut self, resource: &Resource) {
        self.source.open("def validate(self)");
        for Field { name, kind } in &resource.fields {
            let (condition, complaint) = match kind {
                Kind::Int => (format!("self.{name} < 0 or self.{name} > {}", self.rng.u32(1000..9000)), "out of range"),
                Kind::Text => (format!("len(self.{name}) > {}", self.rng.u32(20..200)), "too long"),
                Kind::Float => (format!("self.{name} < 0.0"), "negative"),
                Kind::Flag | Kind::List => continue,
            };
            let raise = format!("raise Invalid(\"{name} of {} %d is {complaint}\" % self.id)", resource.name);
            self.source.block(format!("if {condition}"), [&raise]);
        }
        self.source.close();
    }

    fn policy(&mut self, resource: &Resource) {
        let (name, flag) = (&resource.name, self.logic(resource, "record").field(Kind::Flag));
        self.source.open(format!("def find_{name}(request, offset)"));
        self.source.line(format!("record = {name}_table[(request.key + offset) % len({name}_table)]"));
        self.source.block("if record.is_deleted", [&format!("raise Missing(\"{name} %d is gone\" % record.id)")]);
        self.source.line("return record");
        self.source.close();

        let level = self.rng.u8(2..5);
        self.source.open(format!("def authorize_{name}(user, record)"));
        self.source.block("if user.is_admin", ["return"]);
        let refuse = format!("raise Forbidden(\"%s may not see {name} %d\" % (user.name, record.id))");
        self.source.block(format!("if not {flag} and user.level < {level}"), [&refuse]);
        self.source.close();
    }

    fn views(&mut self, resource: &Resource) {
        let Resource { name, rules, .. } = resource;
        for (view, tag, rules) in [("row", "li", &rules[2..3]), ("page", "article", &rules[3..])] {
            self.source.open(format!("def render_{name}_{view}(record, request, response)"));
            self.source.line(format!("response.text(\"<{tag} class={name}>\")"));
            let (text, length) = (self.logic(resource, "record").field(Kind::Text), self.rng.u8(8..40));
            self.source.line(format!("response.text(truncate({text}, {length}))"));
            let calls: Vec<_> = rules.iter().map(|rule| format!("record.{rule}(request)")).collect();
            self.source.line(format!("total = {}", calls.join(" + ")));
            self.logic(resource, "record").statements(1..=4);
            self.source.line("response.number(total)");
            self.source.block("if request.user.is_admin", [&format!("response.text(plural(total, \"{name}\"))")]);
            self.source.line(format!("response.text(\"</{tag}>\")"));
            self.source.close();
        }
    }

    fn controller(&mut self, resource: &Resource) {
        let Resource { class, name, rules, .. } = resource;
        let (find, authorize) =
            (format!("record = find_{name}(request, 0)"), format!("authorize_{name}(request.user, record)"));
        let render = |view: &str| format!("render_{name}_{view}(record, request, response)");
        self.source.open(format!("class {class}Controller"));

        self.source.open("def index(self, request, response)");
        self.source.line(format!("response.text(\"<h1>{class}</h1>\")"));
        let find_next = format!("record = find_{name}(request, offset)");
        self.source.block("for offset in range(request.page_size)", [&find_next, &authorize, &render("row")]);
        self.source.close();

        for (action, rule, view) in [("show", rules[2], "page"), ("update", rules[4], "row")] {
            self.source.open(format!("def {action}(self, request, response)"));
            [&find, &authorize, &format!("total = record.{rule}(request)")]
                .into_iter()
                .for_each(|line| self.source.line(line));
            self.logic(resource, "record").statements(1..=4);
            if action == "update" {
                let field = self.logic(resource, "record").field(Kind::Int);
                self.source.line(format!("{field} = total % 1000"));
                self.source.line("record.validate()");
                self.source.line("record.touch()");
            }
            self.source.line("response.number(total + record.version)");
            self.source.line(render(view));
            self.source.close();
        }
        self.source.close();
    }

    /// Each gives one figure for the page's scripts to draw.
    fn panels(&mut self, resource: &Resource) {
        let Resource { name, rules, .. } = resource;
        for (panel, rule) in PANELS.iter().zip(&rules[2..]) {
            self.source.open(format!("def {name}_{panel}(request, response)"));
            self.source.line(format!("record = find_{name}(request, 1)"));
            self.source.line(format!("total = record.{rule}(request)"));
            self.logic(resource, "record").statements(1..=4);
            self.source.line("response.number(total)");
            self.source.close();
        }
    }

    fn routes(&mut self, resources: &[Resource]) {
        for Resource { class, .. } in resources {
            for action in ACTIONS {
                let count = self.rng.usize(PANELS_PER_PAGE);
                let mut panel = || {
                    let (owner, panel) = (self.rng.usize(..resources.len()), self.rng.usize(..PANELS.len()));
                    format!("{}_{}", resources[owner].name, PANELS[panel])
                };
                let panels = (0..count).map(|_| panel()).collect::<Vec<_>>().join(", ");
                self.source.line(format!("application.routes.append(Route({class}Controller().{action}, [{panels}]))"));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn functions(app: &App) -> usize {
        app.source().matches("def ").count() - FRAMEWORK.matches("def ").count()
    }

    #[test]
    fn the_size_and_the_seed_decide_the_program() {
        let app = App::default();
        assert_eq!(functions(&app), app.resources * App::FUNCTIONS_PER_RESOURCE);
        assert!(functions(&app) >= 1000);
        assert_eq!(app.source(), app.source());
        assert_ne!(app.source(), App { seed: 2, ..app }.source());
    }

    #[test]
    fn coin_tosses_can_be_turned_off() {
        let tosses =
            |unpredictable| App { unpredictable, ..App::default() }.source().matches("request.token &").count();
        assert!(tosses(0.0) == 0 && tosses(1.0) > 500);
    }
}
