//! Types and layouts.

use clang_sys::*;

use super::Reader;
use crate::source::attributes::counter_of_field;
use crate::source::clang::cursor::{Cursor, Ty};
use crate::source::typed::{Doubt, DoubtKind, TypeId};
use crate::source::types::{Field, MOST_PARTS, Number, NumberClass, Qualifier, Record, Signature, Type};

const MOST_FIELDS_SPELLED: usize = 5;

impl<'u> Reader<'u> {
    /// `adjusts` makes an array or a function a pointer, as for a parameter. libclang shows the type of a
    /// parameter as it was written, and so the type of every value that is computed from one.
    pub(super) fn type_id(&mut self, ty: Ty<'u>, adjusts: bool) -> TypeId {
        if let Some(&known) = self.type_ids.get(&(ty.key(), adjusts)) {
            return known;
        }
        let (tree, _) = self.tree(ty, 0);
        let id = self.add_type(if adjusts { tree.as_parameter() } else { tree });
        self.type_ids.insert((ty.key(), adjusts), id);
        // Fields come last, so that a long chain of structs takes no stack.
        while let Some((key, record)) = self.unread_records.pop() {
            self.read_fields(key, record);
        }
        id
    }

    pub(super) fn add_type(&mut self, tree: Type) -> TypeId {
        self.typed.types.push(tree);
        TypeId(self.typed.types.len() as u32 - 1)
    }

    /// The type with the number of its parts.
    fn tree(&mut self, ty: Ty<'u>, depth: usize) -> (Type, usize) {
        if let Some(known) = self.trees.get(&ty.key()) {
            return known.clone();
        }
        let mut parts = 1;
        let whole = (depth < MOST_PARTS).then(|| self.unqualified(ty, depth, &mut parts));
        let Some(mut tree) = whole.filter(|_| parts <= MOST_PARTS) else {
            // Any other spelling may be as large as the type.
            let has_name = matches!(ty.kind(), CXType_Typedef | CXType_Elaborated);
            let too_large = (Type::Other(if has_name { ty.spelling() } else { "...".into() }), MOST_PARTS);
            return self.trees.entry(ty.key()).or_insert(too_large).clone();
        };
        for (is_there, qualifier) in
            [(ty.is_volatile(), Qualifier::Volatile), (ty.is_const(), Qualifier::Const)]
        {
            if is_there && !matches!(tree, Type::Qualified(inner, _) if inner == qualifier) {
                tree = Type::Qualified(qualifier, tree.into());
            }
        }
        self.trees.entry(ty.key()).or_insert((tree, parts)).clone()
    }

    fn unqualified(&mut self, ty: Ty<'u>, depth: usize, parts: &mut usize) -> Type {
        let mut part = |this: &mut Self, inner: Ty<'u>| {
            let (tree, count) = this.tree(inner, depth + 1);
            *parts += count;
            tree
        };
        match ty.kind() {
            CXType_Void => Type::Void,
            CXType_Pointer => Type::Pointer(part(self, ty.pointee()).into()),
            CXType_ConstantArray | CXType_IncompleteArray | CXType_VariableArray => {
                Type::Array(part(self, ty.element()).into(), ty.length())
            }
            CXType_FunctionProto | CXType_FunctionNoProto => Type::Function(Box::new(Signature {
                result: part(self, ty.result()),
                parameters: ty.parameters().into_iter().map(|one| part(self, one).as_parameter()).collect(),
                is_variadic: ty.is_variadic(),
            })),
            CXType_Typedef => {
                Type::Typedef(ty.declaration().name(), part(self, ty.declaration().underlying()).into())
            }
            CXType_Elaborated => part(self, ty.named()),
            CXType_Atomic => Type::Qualified(Qualifier::Atomic, part(self, ty.atomic_value()).into()),
            CXType_Record => self.record(ty),
            CXType_Enum => self.enumeration(ty.declaration()),
            CXType_Unexposed | CXType_Auto if ty.canonical().key() != ty.key() => part(self, ty.canonical()),
            _ => number(ty).map_or_else(|| Type::Other(ty.spelling()), Type::Number),
        }
    }

    fn enumeration(&mut self, declaration: Cursor<'u>) -> Type {
        let tag = self.tag(declaration);
        let Some(integer) = number(declaration.underlying().canonical()) else {
            return Type::Other(format!("enum {tag}"));
        };
        let is_signed = integer.class == NumberClass::Signed;
        let members =
            declaration.children().into_iter().filter(|one| one.kind() == CXCursor_EnumConstantDecl);
        Type::Number(Number {
            name: if tag.is_empty() { "int".into() } else { format!("enum {tag}") },
            enumerators: members.map(|member| (member.name(), member.enumerator_value(is_signed))).collect(),
            ..integer
        })
    }

    fn record(&mut self, ty: Ty<'u>) -> Type {
        let declaration = ty.declaration();
        let (is_union, fresh) = (declaration.kind() == CXCursor_UnionDecl, self.record_keys.len());
        let key = *self.record_keys.entry(declaration.key()).or_insert(fresh);
        if key == fresh {
            let bytes = ty.bytes().filter(|_| !declaration.is_invalid());
            self.typed.records.insert(key, Record { is_union, bytes, fields: Vec::new() });
            self.unread_records.extend(bytes.map(|_| (key, ty)));
            let others =
                self.attributes(declaration).into_iter().filter(|name| name != "packed" && name != "aligned");
            let doubts = others.map(|name| Doubt { at: declaration.at(), kind: DoubtKind::Attribute(name) });
            self.typed.doubts.extend(doubts);
        }
        // The spelling tells records apart across files, so one with no tag goes by its first fields.
        let by_fields = || {
            let names = ty.fields().into_iter().map(|field| field.name()).filter(|name| !name.contains(' '));
            format!("{{ {} }}", names.take(MOST_FIELDS_SPELLED).collect::<Vec<_>>().join(", "))
        };
        let tag = Some(self.tag(declaration)).filter(|tag| !tag.is_empty()).unwrap_or_else(by_fields);
        Type::Record(key, format!("{} {tag}", if is_union { "union" } else { "struct" }))
    }

    fn read_fields(&mut self, key: usize, ty: Ty<'u>) {
        let mut fields = Vec::new();
        for cursor in ty.fields() {
            let Some(start) = cursor.offset_in_bits() else {
                self.typed.records.entry(key).or_default().bytes = None;
                return;
            };
            self.fields.insert(cursor.key(), (key, fields.len()));
            // An anonymous member has a description for its name.
            let name = Some(cursor.name()).filter(|name| !name.contains(' ')).unwrap_or_default();
            let bits = cursor.bit_width().map(|width| start..start + width);
            let of_type = self.tree(cursor.of_type(), 0).0;
            let may_be_counted = matches!(of_type.bare(), Type::Pointer(_) | Type::Array(_, None | Some(0)));
            let counter = may_be_counted.then(|| counter_of_field(self.code, cursor.at())).flatten();
            fields.push(Field {
                name,
                of_type,
                offset: start / 8,
                bits,
                counted_by: counter.map(str::to_owned),
            });
        }
        self.typed.records.entry(key).or_default().fields = fields;
    }

    /// The positions that lead from a record to this field, through any anonymous members.
    pub(super) fn path_to(&self, whole: &Type, field: Cursor<'u>) -> Option<Vec<usize>> {
        let (key, &(owner, position)) = (whole.record_key()?, self.fields.get(&field.key())?);
        if key == owner {
            return Some(vec![position]);
        }
        let mut members =
            self.typed.records[&key].fields.iter().enumerate().filter(|(_, one)| one.name.is_empty());
        members
            .find_map(|(first, member)| Some([vec![first], self.path_to(&member.of_type, field)?].concat()))
    }
}

fn number(ty: Ty<'_>) -> Option<Number> {
    use NumberClass::{Bool, Float, Signed, Unsigned};
    let (name, class) = match ty.kind() {
        CXType_Bool => ("_Bool", Bool),
        CXType_Char_S => ("char", Signed),
        CXType_Char_U => ("char", Unsigned),
        CXType_SChar => ("signed char", Signed),
        CXType_UChar => ("unsigned char", Unsigned),
        CXType_Short => ("short", Signed),
        CXType_UShort => ("unsigned short", Unsigned),
        CXType_Int => ("int", Signed),
        CXType_UInt => ("unsigned int", Unsigned),
        CXType_Long => ("long", Signed),
        CXType_ULong => ("unsigned long", Unsigned),
        CXType_LongLong => ("long long", Signed),
        CXType_ULongLong => ("unsigned long long", Unsigned),
        CXType_Int128 => ("__int128", Signed),
        CXType_UInt128 => ("unsigned __int128", Unsigned),
        CXType_Float => ("float", Float),
        CXType_Double => ("double", Float),
        CXType_LongDouble => ("long double", Float),
        _ => return None,
    };
    Some(Number { name: name.into(), class, bytes: ty.bytes()?, enumerators: Vec::new() })
}
