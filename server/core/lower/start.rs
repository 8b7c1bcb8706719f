//! How a run begins.

use super::calls::Defined;
use super::{Lowered, Lowering};
use crate::core::{Expr, Gap, Length, Op, Scalar, Stmt, Type};
use crate::harness::contracts::ACCEPTS;
use crate::harness::unit::Parameter;

#[derive(Clone, Copy, Debug)]
pub enum Start<'a> {
    /// A call of this function, which has no parameters.
    Harness(&'a str),
    /// A call of the user's function with any numbers, and with separate buffers of every length and content.
    Entry(&'a str, &'a [Parameter]),
    /// No call. The prover calls these functions itself, those of them that exist.
    Open(&'a [String]),
}

impl Lowering<'_> {
    fn named(&self, name: &str) -> Option<Defined> {
        let typed = self.typed();
        typed
            .function_ids()
            .find(|&id| typed[id].name == name && typed[id].definition.is_some())
            .map(|id| (0, id))
    }

    fn open(&mut self, name: &str) -> Lowered<()> {
        if let Some(defined) = self.named(name).or_else(|| self.sources.exported(name)) {
            let function = self.function(defined)?;
            self.core.open.get_or_insert_default().entries.insert(name.to_owned(), function);
        }
        Ok(())
    }

    pub(super) fn start(&mut self, start: Start<'_>) -> Lowered<()> {
        let name = match start {
            Start::Harness(name) | Start::Entry(name, _) => name,
            Start::Open(names) => return names.iter().try_for_each(|name| self.open(name)),
        };
        let defined = self.named(name).ok_or_else(|| Gap::Unreadable(format!("`{name}` was not found")))?;
        let (_, definition) = self.definition(defined);
        self.at = definition.range.start;
        self.core.functions[0].at = self.here();
        let Start::Entry(_, shapes) = start else {
            return self.call_defined(defined, Vec::new(), &[]).map(drop);
        };
        let parameters: Vec<_> =
            definition.parameters.iter().map(|parameter| &self.typed()[parameter.variable]).collect();
        let (mut arguments, mut buffers) = (Vec::new(), Vec::new());
        for (parameter, shape) in parameters.iter().zip(shapes) {
            let of = self.core_type(&self.typed()[parameter.of_type])?;
            arguments.push(if *shape == Parameter::Scalar { self.any(of) } else { Expr::null() });
        }
        for (position, (parameter, shape)) in parameters.iter().zip(shapes).enumerate() {
            let count = match *shape {
                Parameter::Scalar => continue,
                Parameter::Buffer { length } => {
                    self.convert(arguments[length].clone(), &Type::Scalar(self.core.index))?
                }
                Parameter::Array { count } => self.index_of(count),
            };
            let pointee =
                self.typed()[parameter.of_type].pointee().ok_or_else(|| Gap::construct("this parameter"))?;
            let element = if pointee.is_void() { Type::BYTE } else { self.core_type(pointee)? };
            // No object has more than PTRDIFF_MAX bytes.
            let most = Scalar::signed(self.core.pointer_bits).most()
                / i128::from(self.core.bytes_of(&element).unwrap_or(1));
            self.emit(Stmt::Assume(self.index_of(0).binary(Op::Le, &count).and(&count.with(Op::Le, most))));
            let length = self.temporary(count.of().clone());
            self.emit(Stmt::Store(self.whole(length), count));
            let buffer =
                self.new_variable(&parameter.name, element.array_of(Length::Variable(length)), Some(0));
            arguments[position] = self.address_of(&self.whole(buffer).element(self.index_of(0)));
            buffers.push(buffer);
        }
        let (called, code) = self.aside(|this| {
            if let Some(accepts) = this.named(&format!("{ACCEPTS}{name}")) {
                let accepted = this.call_defined(accepts, arguments.clone(), &[])?;
                this.frame.code.extend(accepted.map(|accepted| Stmt::Assume(accepted.is_true())));
            }
            this.call_defined(defined, arguments, &[]).map(drop)
        });
        self.emit(Stmt::Scope(buffers, code));
        called
    }
}
