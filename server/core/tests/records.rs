//! Templates around a random type, which a rule cannot make: its initial values and its uses must fit it.

use fastrand::Rng;

enum Shape {
    Number(&'static str),
    /// Its type and its width.
    Bits(&'static str, u32),
    Pointer,
    Array(Box<Shape>, usize),
    Record {
        is_union: bool,
        fields: Vec<Shape>,
    },
}

const INTEGERS: [&str; 9] = [
    "char",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "int",
    "unsigned",
    "long",
    "unsigned long long",
];
const BIT_FIELDS: [(&str, u32); 6] = [
    ("unsigned", 32),
    ("int", 32),
    ("unsigned char", 8),
    ("short", 16),
    ("long long", 31),
    ("unsigned long", 31),
];

struct Writer<'a> {
    random: &'a mut Rng,
    /// Every pattern of bits is a value of each part, and each member of a union is used.
    is_punned: bool,
}

/// Gives an object its first value, copies it, and looks at each part.
pub fn initialised(random: &mut Rng) -> String {
    let mut writer = Writer { random, is_punned: false };
    let shape = writer.record(2);
    let (head, value) = (writer.head(&shape), writer.initial(&shape, true));
    let (seen, changes) = (writer.observations(&shape, "b"), writer.changes(&shape, "a"));
    format!(
        "{head} static int my_cells[3];
static my_t my_same(my_t it) {{ return it; }}
void my_case(void) {{
    @(static my_t a = {value} @ my_t a = {value} @ my_t a = (my_t){value});
    @({changes} @ )
    my_t b, *heap = malloc(sizeof a), two[2];
    @(b = a; @ b = my_same(a); @ memcpy(&b, &a, sizeof a); @ *heap = a; b = *heap; @ two[zero] = a; b = two[0];
      @ memcpy(heap, &a, sizeof a); memmove(&b, heap, sizeof a); @ b = zero ? b : a;)
    {seen}
    see(my_cells[0]); see(my_cells[1]); see(my_cells[2]);
    free(heap);
}}\n"
    )
}

/// Writes some parts and bytes of an object, and reads all the others.
pub fn punned(random: &mut Rng) -> String {
    let mut writer = Writer { random, is_punned: true };
    let shape = writer.record(2);
    let head = writer.head(&shape);
    let [first, second] = [(); 2].map(|()| writer.changes(&shape, "(*p)"));
    let seen = writer.observations(&shape, "(*p)");
    format!(
        "{head}
void my_case(void) {{
    my_t own[2], *p = @(own @ own + 1 - zero @ malloc(sizeof *p) @ (my_t *)(char *)malloc(sizeof *p + zero));
    unsigned char *bytes = (unsigned char *)p;
    memset(p, @(0 @ 0xa5 @ 255), sizeof *p);
    {first}
    bytes[($small + zero) % sizeof *p] = $value;
    @(memset(bytes + 1, 7, sizeof *p / 2); @ memmove(bytes + 1, bytes, sizeof *p - 1); @ )
    {second}
    {seen}
    see(bytes[($small + zero) % sizeof *p]); see(bytes[sizeof *p - 1]);
}}\n"
    )
}

impl Writer<'_> {
    fn shape(&mut self, depth: u32) -> Shape {
        match self.random.u32(0..if depth == 0 { 5 } else { 10 }) {
            0 if !self.is_punned => Shape::Number(self.random.choice(["_Bool", "float", "double"]).unwrap()),
            1 if !self.is_punned => Shape::Pointer,
            0..5 => Shape::Number(self.random.choice(INTEGERS).unwrap()),
            5..8 => Shape::Array(self.shape(depth - 1).into(), self.random.usize(1..4)),
            _ => self.record(depth - 1),
        }
    }

    fn record(&mut self, depth: u32) -> Shape {
        let is_union = self.random.u32(0..5) < if self.is_punned { 2 } else { 1 };
        let fields = (0..self.random.usize(1..5)).map(|_| match self.random.u32(0..4) {
            0 => {
                let (of, widest) = self.random.choice(BIT_FIELDS).unwrap();
                Shape::Bits(of, self.random.u32(1..=widest))
            }
            _ => self.shape(depth),
        });
        Shape::Record { is_union, fields: fields.collect() }
    }

    fn head(&mut self, shape: &Shape) -> String {
        let pack = self.random.choice(["", "", "", "", "1", "2"]).unwrap();
        format!("#pragma pack({pack})\ntypedef {};\n#pragma pack()\n", declaration(shape, "my_t"))
    }

    /// Without `has_braces`, it gives every part a value, so that what follows lands where it should.
    fn initial(&mut self, shape: &Shape, has_braces: bool) -> String {
        let parts: Vec<(String, &Shape)> = match shape {
            Shape::Number(_) | Shape::Bits(..) => return "$literal".into(),
            Shape::Pointer => return "@(my_cells @ &my_cells[1] @ my_cells + 2 @ 0)".into(),
            Shape::Array(element, length) => {
                if matches!(**element, Shape::Number(name) if name.ends_with("char")) && self.random.bool() {
                    let text = ["a", "\\377", "\\0"][..self.random.usize(0..=*length)].concat();
                    return if has_braces {
                        format!("@(\"{text}\" @ {{\"{text}\"}})")
                    } else {
                        format!("\"{text}\"")
                    };
                }
                (0..*length).map(|at| (format!("[{at}]"), &**element)).collect()
            }
            Shape::Record { is_union, fields } => {
                let used = fields.iter().enumerate().take(if *is_union { 1 } else { fields.len() });
                used.map(|(at, field)| (format!(".m{at}"), field)).collect()
            }
        };
        if !has_braces {
            return parts.iter().map(|(_, part)| self.initial(part, false)).collect::<Vec<_>>().join(", ");
        }
        let (mut items, mut next) = (Vec::new(), 0);
        for _ in 0..self.random.usize(1..=parts.len() + 1) {
            let (mut designator, mut inner) = (String::new(), None);
            if next == parts.len() || self.random.u32(0..3) == 0 {
                next = self.random.usize(..parts.len());
                designator = parts[next].0.clone();
                if matches!(shape, Shape::Array(..)) && self.random.u32(0..3) == 0 {
                    designator = format!("[{} ... {next}]", self.random.usize(..=next));
                }
                // After the last part of this one comes the next of the whole.
                inner = match parts[next].1 {
                    Shape::Array(element, length) => Some((format!("[{}]", length - 1), &**element)),
                    Shape::Record { is_union: false, fields } => {
                        fields.last().map(|last| (format!(".m{}", fields.len() - 1), last))
                    }
                    _ => None,
                }
                .filter(|_| self.random.bool());
            }
            let (more, part) = inner.unwrap_or((String::new(), parts[next].1));
            let (has_braces, equals) =
                (self.random.u32(0..3) > 0, if designator.is_empty() { "" } else { " = " });
            items.push(format!("{designator}{more}{equals}{}", self.initial(part, has_braces)));
            next += 1;
        }
        format!("{{{}}}", items.join(", "))
    }

    /// Each number and pointer, as what follows the object's name.
    fn leaves<'s>(&self, shape: &'s Shape) -> Vec<(String, &'s Shape)> {
        let within = |step: String, part: &'s Shape| {
            self.leaves(part).into_iter().map(move |(path, leaf)| (format!("{step}{path}"), leaf))
        };
        match shape {
            Shape::Array(element, length) => {
                (0..*length).flat_map(|at| within(format!("[{at}]"), element)).collect()
            }
            Shape::Record { is_union, fields } => {
                let used = if *is_union && !self.is_punned { 1 } else { fields.len() };
                (0..used).flat_map(|at| within(format!(".m{at}"), &fields[at])).collect()
            }
            leaf => vec![(String::new(), leaf)],
        }
    }

    fn changes(&mut self, shape: &Shape, object: &str) -> String {
        let leaves = self.leaves(shape);
        let change = |_| {
            let (path, leaf) = self.random.choice(&leaves).unwrap();
            let path = path.replace(']', "@( @ + zero)]");
            match leaf {
                Shape::Pointer => format!("{object}{path} = my_cells + 1 + zero; "),
                Shape::Number("float" | "double") => format!("{object}{path} = $value; "),
                _ => format!("{object}{path} @(= @ = @ ^= @ |=) $value; "),
            }
        };
        (0..3).map(change).collect()
    }

    fn observations(&mut self, shape: &Shape, object: &str) -> String {
        let mut text = "see(sizeof(my_t)); see(_Alignof(my_t));".to_owned();
        for (path, leaf) in self.random.choose_multiple(self.leaves(shape), 16) {
            text += &match leaf {
                Shape::Pointer => {
                    format!("\n    if ({object}{path}) {{ int *to = {object}{path}; *to += $small; }}")
                }
                Shape::Bits(..) => format!("\n    see({object}{path}); see({object}{path} > -1);"),
                Shape::Number("float" | "double") => format!("\n    see_float({object}{path});"),
                _ => format!("\n    see({object}{path}); see(__builtin_offsetof(my_t, {}));", &path[1..]),
            };
        }
        text
    }
}

fn declaration(shape: &Shape, name: &str) -> String {
    match shape {
        Shape::Number(of) => format!("{of} {name}"),
        Shape::Bits(of, width) => format!("{of} {name} : {width}"),
        Shape::Pointer => format!("int *{name}"),
        Shape::Array(element, length) => declaration(element, &format!("{name}[{length}]")),
        Shape::Record { is_union, fields } => {
            let field = |(at, field): (usize, &Shape)| {
                let attribute = if matches!(field, Shape::Bits(..)) { "" } else { "$field_attribute" };
                let gap = if *is_union { "" } else { "$unnamed_bits" };
                format!("{} {attribute}; {gap} ", declaration(field, &format!("m{at}")))
            };
            let (keyword, fields) =
                (if *is_union { "union" } else { "struct" }, fields.iter().enumerate().map(field));
            format!("{keyword} $record_attribute {{ {}}} {name}", fields.collect::<String>())
        }
    }
}
