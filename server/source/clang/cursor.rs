//! libclang in safe types. No other file calls it.
//!
//! Each call is safe for one reason: a cursor or a type borrows the [`Unit`] that it came from.
#![allow(non_upper_case_globals)]

use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::null_mut;

use clang_sys::*;

pub struct Unit {
    index: CXIndex,
    raw: CXTranslationUnit,
}

pub struct Diagnostic {
    pub at: usize,
    pub is_error: bool,
    pub message: String,
}

fn text(string: CXString) -> String {
    unsafe {
        let start = clang_getCString(string);
        let text =
            if start.is_null() { String::new() } else { CStr::from_ptr(start).to_string_lossy().into() };
        clang_disposeString(string);
        text
    }
}

fn offset(location: CXSourceLocation) -> usize {
    let mut offset = 0;
    unsafe { clang_getExpansionLocation(location, null_mut(), null_mut(), null_mut(), &mut offset) };
    offset as usize
}

/// Loads the library for this thread, and gives its version in its own words.
pub fn load() -> Result<String, String> {
    if !is_loaded() {
        clang_sys::load()?;
    }
    let version = text(unsafe { clang_getClangVersion() });
    match clang_getCursorBinaryOperatorKind::is_loaded() {
        true => Ok(version),
        false => Err(format!("it is {version}, and 17 or later is needed")),
    }
}

impl Unit {
    pub fn parse(code: &str, arguments: &[String]) -> Result<Self, String> {
        let arguments: Vec<CString> =
            arguments.iter().filter_map(|word| CString::new(&**word).ok()).collect();
        let pointers: Vec<_> = arguments.iter().map(|word| word.as_ptr()).collect();
        let name = c"code.c".as_ptr();
        let mut file =
            CXUnsavedFile { Filename: name, Contents: code.as_ptr().cast(), Length: code.len() as _ };
        let mut unit = Self { index: unsafe { clang_createIndex(0, 0) }, raw: null_mut() };
        let (count, options) = (pointers.len() as _, CXTranslationUnit_KeepGoing);
        let status = unsafe {
            clang_parseTranslationUnit2(
                unit.index,
                name,
                pointers.as_ptr(),
                count,
                &mut file,
                1,
                options,
                &mut unit.raw,
            )
        };
        match status {
            CXError_Success => Ok(unit),
            CXError_Crashed => Err("it crashed on this code".into()),
            _ => Err("it refused the compiler's flags".into()),
        }
    }

    pub fn root(&self) -> Cursor<'_> {
        Cursor(unsafe { clang_getTranslationUnitCursor(self.raw) }, PhantomData)
    }

    pub fn pointer_bytes(&self) -> u64 {
        unsafe {
            let target = clang_getTranslationUnitTargetInfo(self.raw);
            let bits = clang_TargetInfo_getPointerWidth(target);
            clang_TargetInfo_dispose(target);
            bits as u64 / 8
        }
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let read = |number| unsafe {
            let raw = clang_getDiagnostic(self.raw, number);
            let diagnostic = Diagnostic {
                at: offset(clang_getDiagnosticLocation(raw)),
                is_error: clang_getDiagnosticSeverity(raw) >= CXDiagnostic_Error,
                message: text(clang_getDiagnosticSpelling(raw)),
            };
            clang_disposeDiagnostic(raw);
            diagnostic
        };
        (0..unsafe { clang_getNumDiagnostics(self.raw) }).map(read).collect()
    }

    /// Where each `;` stands between the start of one cursor and that of a later one.
    pub fn semicolons(&self, from: Cursor<'_>, to: Cursor<'_>) -> Vec<usize> {
        unsafe {
            let [start, end] = [from, to].map(|cursor| clang_getRangeStart(clang_getCursorExtent(cursor.0)));
            let (mut first, mut count) = (null_mut(), 0);
            clang_tokenize(self.raw, clang_getRange(start, end), &mut first, &mut count);
            let found = (0..count as usize)
                .map(|index| *first.add(index))
                .filter(|token| text(clang_getTokenSpelling(self.raw, *token)) == ";")
                .map(|token| offset(clang_getTokenLocation(self.raw, token)))
                .collect();
            clang_disposeTokens(self.raw, first, count);
            found
        }
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        unsafe {
            clang_disposeTranslationUnit(self.raw);
            clang_disposeIndex(self.index);
        }
    }
}

#[derive(Clone, Copy)]
pub struct Cursor<'u>(CXCursor, PhantomData<&'u Unit>);

#[derive(Clone, Copy)]
pub struct Ty<'u>(CXType, PhantomData<&'u Unit>);

/// What tells one declaration or type from every other.
pub type Key = usize;

pub enum Constant {
    Integer(i128),
    Float(f64),
}

fn collect(list: *mut c_void, cursor: CXCursor) {
    unsafe { &mut *list.cast::<Vec<Cursor<'_>>>() }.push(Cursor(cursor, PhantomData));
}

impl<'u> Cursor<'u> {
    fn present(raw: CXCursor) -> Option<Self> {
        (unsafe { clang_isInvalid(raw.kind) } == 0).then_some(Self(raw, PhantomData))
    }

    pub fn kind(self) -> CXCursorKind {
        self.0.kind
    }

    pub fn children(self) -> Vec<Self> {
        extern "C" fn visit(cursor: CXCursor, _: CXCursor, list: CXClientData) -> CXChildVisitResult {
            collect(list, cursor);
            CXChildVisit_Continue
        }
        let mut list: Vec<Self> = Vec::new();
        unsafe { clang_visitChildren(self.0, visit, (&raw mut list).cast()) };
        list
    }

    /// The children that are expressions.
    pub fn operands(self) -> Vec<Self> {
        self.children().into_iter().filter(|child| child.is_expression()).collect()
    }

    pub fn is_expression(self) -> bool {
        unsafe { clang_isExpression(self.0.kind) != 0 }
    }

    pub fn is_attribute(self) -> bool {
        unsafe { clang_isAttribute(self.0.kind) != 0 }
    }

    pub fn name(self) -> String {
        text(unsafe { clang_getCursorSpelling(self.0) })
    }

    /// Where a declaration's name stands.
    pub fn at(self) -> usize {
        offset(unsafe { clang_getCursorLocation(self.0) })
    }

    pub fn range(self) -> Range<usize> {
        unsafe {
            let extent = clang_getCursorExtent(self.0);
            let start = offset(clang_getRangeStart(extent));
            start..offset(clang_getRangeEnd(extent)).max(start)
        }
    }

    pub fn of_type(self) -> Ty<'u> {
        Ty(unsafe { clang_getCursorType(self.0) }, PhantomData)
    }

    /// The declaration that a name stands for.
    pub fn referenced(self) -> Option<Self> {
        Self::present(unsafe { clang_getCursorReferenced(self.0) })
    }

    pub fn first_declaration(self) -> Self {
        Self(unsafe { clang_getCanonicalCursor(self.0) }, PhantomData)
    }

    /// The same for all the declarations of one thing.
    pub fn key(self) -> Key {
        self.first_declaration().0.data[0] as Key
    }

    pub fn is_definition(self) -> bool {
        unsafe { clang_isCursorDefinition(self.0) != 0 }
    }

    pub fn is_invalid(self) -> bool {
        unsafe { clang_isInvalidDeclaration(self.0) != 0 }
    }

    pub fn is_inline(self) -> bool {
        unsafe { clang_Cursor_isFunctionInlined(self.0) != 0 }
    }

    pub fn linkage(self) -> CXLinkageKind {
        unsafe { clang_getCursorLinkage(self.0) }
    }

    pub fn storage_class(self) -> CX_StorageClass {
        unsafe { clang_Cursor_getStorageClass(self.0) }
    }

    pub fn initialiser(self) -> Option<Self> {
        Self::present(unsafe { clang_Cursor_getVarDeclInitializer(self.0) })
    }

    pub fn parameters(self) -> Vec<Self> {
        let count = u32::try_from(unsafe { clang_Cursor_getNumArguments(self.0) }).unwrap_or(0);
        (0..count)
            .filter_map(|index| Self::present(unsafe { clang_Cursor_getArgument(self.0, index) }))
            .collect()
    }

    pub fn binary_operator(self) -> CXBinaryOperatorKind {
        unsafe { clang_getCursorBinaryOperatorKind(self.0) }
    }

    pub fn unary_operator(self) -> CXUnaryOperatorKind {
        unsafe { clang_getCursorUnaryOperatorKind(self.0) }
    }

    /// It folds more than C calls constant, and ignores side effects.
    pub fn constant(self) -> Option<Constant> {
        unsafe {
            let result = Some(clang_Cursor_Evaluate(self.0)).filter(|result| !result.is_null())?;
            let constant = match clang_EvalResult_getKind(result) {
                CXEval_Int if clang_EvalResult_isUnsignedInt(result) != 0 => {
                    Some(Constant::Integer(clang_EvalResult_getAsUnsigned(result).into()))
                }
                CXEval_Int => Some(Constant::Integer(clang_EvalResult_getAsLongLong(result).into())),
                CXEval_Float => Some(Constant::Float(clang_EvalResult_getAsDouble(result))),
                _ => None,
            };
            clang_EvalResult_dispose(result);
            constant
        }
    }

    pub fn integer(self) -> Option<i128> {
        if let Constant::Integer(value) = self.constant()? { Some(value) } else { None }
    }

    pub fn enumerator_value(self, is_signed: bool) -> i128 {
        match is_signed {
            true => unsafe { clang_getEnumConstantDeclValue(self.0) }.into(),
            false => unsafe { clang_getEnumConstantDeclUnsignedValue(self.0) }.into(),
        }
    }

    /// What a typedef names, or the integer type under an enum.
    pub fn underlying(self) -> Ty<'u> {
        let raw = match self.kind() {
            CXCursor_EnumDecl => unsafe { clang_getEnumDeclIntegerType(self.0) },
            _ => unsafe { clang_getTypedefDeclUnderlyingType(self.0) },
        };
        Ty(raw, PhantomData)
    }

    pub fn offset_in_bits(self) -> Option<u64> {
        u64::try_from(unsafe { clang_Cursor_getOffsetOfField(self.0) }).ok()
    }

    pub fn bit_width(self) -> Option<u64> {
        u64::try_from(unsafe { clang_getFieldDeclBitWidth(self.0) }).ok()
    }
}

impl<'u> Ty<'u> {
    fn through(self, step: unsafe fn(CXType) -> CXType) -> Self {
        Self(unsafe { step(self.0) }, PhantomData)
    }

    pub fn kind(self) -> CXTypeKind {
        self.0.kind
    }

    pub fn key(self) -> Key {
        self.0.data[0] as Key
    }

    pub fn spelling(self) -> String {
        text(unsafe { clang_getTypeSpelling(self.0) })
    }

    pub fn canonical(self) -> Self {
        self.through(clang_getCanonicalType)
    }

    /// Without the keyword or the sugar that names it.
    pub fn named(self) -> Self {
        self.through(clang_Type_getNamedType)
    }

    pub fn pointee(self) -> Self {
        self.through(clang_getPointeeType)
    }

    pub fn element(self) -> Self {
        self.through(clang_getArrayElementType)
    }

    pub fn atomic_value(self) -> Self {
        self.through(clang_Type_getValueType)
    }

    pub fn result(self) -> Self {
        self.through(clang_getResultType)
    }

    /// As they are written, so an array is not yet a pointer.
    pub fn parameters(self) -> Vec<Self> {
        let count = u32::try_from(unsafe { clang_getNumArgTypes(self.0) }).unwrap_or(0);
        (0..count).map(|index| Self(unsafe { clang_getArgType(self.0, index) }, PhantomData)).collect()
    }

    pub fn is_variadic(self) -> bool {
        unsafe { clang_isFunctionTypeVariadic(self.0) != 0 }
    }

    pub fn is_const(self) -> bool {
        unsafe { clang_isConstQualifiedType(self.0) != 0 }
    }

    pub fn is_volatile(self) -> bool {
        unsafe { clang_isVolatileQualifiedType(self.0) != 0 }
    }

    pub fn length(self) -> Option<u64> {
        u64::try_from(unsafe { clang_getArraySize(self.0) }).ok()
    }

    pub fn bytes(self) -> Option<u64> {
        u64::try_from(unsafe { clang_Type_getSizeOf(self.0) }).ok()
    }

    pub fn declaration(self) -> Cursor<'u> {
        Cursor(unsafe { clang_getTypeDeclaration(self.0) }, PhantomData)
    }

    pub fn fields(self) -> Vec<Cursor<'u>> {
        extern "C" fn visit(cursor: CXCursor, list: CXClientData) -> CXVisitorResult {
            collect(list, cursor);
            CXVisit_Continue
        }
        let mut list: Vec<Cursor<'u>> = Vec::new();
        unsafe { clang_Type_visitFields(self.0, visit, (&raw mut list).cast()) };
        list
    }

    /// Whether it is made with an array of variable length, whose size is computed where the type is written.
    pub fn is_variably_modified(self) -> bool {
        let inner = |outer: &Self| match outer.kind() {
            CXType_Pointer => Some(outer.pointee()),
            CXType_ConstantArray | CXType_IncompleteArray => Some(outer.element()),
            CXType_FunctionProto | CXType_FunctionNoProto => Some(outer.result()),
            _ => None,
        };
        std::iter::successors(Some(self.canonical()), inner).any(|part| part.kind() == CXType_VariableArray)
    }
}
