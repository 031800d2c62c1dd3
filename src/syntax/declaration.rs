//! Specification statements.

use std::sync::Arc;

use super::cursor::Cursor;
use super::lexer::TokenKind;
use super::statement::{Place, Specification};
use crate::ir::{
    Attributes, BaseType, Binding, DerivedType, Expr, ExprKind, Generic, Name, Operator, Pass, Type, Use, UseItem,
    Variable, Variables, without_room,
};

pub fn specification(mut cursor: Cursor, place: Place) -> Option<Specification> {
    let start = cursor;
    let is_binding = place == Place::Bindings;
    match cursor.name()?.as_str() {
        "use" => use_statement(cursor).map(Specification::Use),
        "implicit" if cursor.word() == "none" => Some(Specification::ImplicitNone),
        word @ ("public" | "private") => {
            cursor.eat_double_colon();
            let names = if cursor.is_at_end() { Vec::new() } else { list(&mut cursor, generic_name)? };
            Some(Specification::Access { is_public: word == "public", names })
        }
        "module" if place == Place::Interface && cursor.eat_word("procedure") => specifics(cursor),
        "procedure" if place == Place::Interface => specifics(cursor),
        "procedure" if is_binding => bindings(cursor),
        "generic" => generic(cursor),
        "final" if is_binding => {
            cursor.eat_double_colon();
            list(&mut cursor, |item| Some((item.skipping(0).name()?, item.span())).filter(|_| item.name().is_some()))
                .map(Specification::Final)
        }
        "type" if !cursor.is_at(b'(') => derived_type(cursor),
        "abstract" if cursor.word() == "interface" => Some(Specification::Interface(None)),
        "interface" => Some(Specification::Interface(generic_name(&mut cursor))),
        "enum" => Some(Specification::Enumeration),
        "enumerator" => {
            cursor.eat_double_colon();
            list(&mut cursor, declarator).map(Specification::Enumerators)
        }
        "save" if cursor.is_at_end() => Some(Specification::SaveAll),
        "parameter" if cursor.eat(b'(') => {
            let mut constants = vec![declarator(&mut cursor)?];
            while cursor.eat(b',') {
                constants.push(declarator(&mut cursor)?);
            }
            constants.iter_mut().for_each(|constant| constant.attributes = Attributes::PARAMETER);
            Some(Specification::Declare(constants))
        }
        "data" => data_statement(cursor),
        "format" if cursor.is_at(b'(') => Some(Specification::Inert),
        "import" | "sequence" | "protected" | "volatile" | "asynchronous" | "bind" => Some(Specification::Inert),
        "pointer" if cursor.is_at(b'(') => None,
        _ => declaration(start),
    }
}

/// Items separated by commas, to the end of the line.
fn list<'a, T>(cursor: &mut Cursor<'a>, mut item: impl FnMut(&mut Cursor<'a>) -> Option<T>) -> Option<Vec<T>> {
    let mut items = vec![item(cursor)?];
    while cursor.eat(b',') {
        items.push(item(cursor)?);
    }
    cursor.finish(items)
}

/// A name, or `operator(+)`, `assignment(=)` and the like as one name.
fn generic_name(cursor: &mut Cursor) -> Option<Name> {
    let first = cursor.at;
    let name = cursor.name()?;
    if !cursor.is_at(b'(') {
        return Some(name);
    }
    cursor.skip_group()?;
    let text: Vec<u8> = cursor.text_from(first).iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    Some(Name::from_bytes(&text))
}

fn use_statement(mut cursor: Cursor) -> Option<Use> {
    if cursor.eat(b',') {
        cursor.name()?;
    }
    cursor.eat_double_colon();
    let module = cursor.name()?;
    cursor.eat(b',');
    let is_only = cursor.is_ahead(1, b':') && cursor.eat_word("only") && cursor.eat(b':');
    let mut items = Vec::new();
    while !cursor.is_at_end() {
        let first = cursor.at;
        let local = generic_name(&mut cursor)?;
        let remote = if cursor.eat_kind(TokenKind::Arrow) { generic_name(&mut cursor)? } else { local };
        items.push(UseItem { local, remote, span: cursor.span_from(first) });
        cursor.eat(b',');
    }
    Some(Use { module, is_only, items: without_room(&mut items) })
}

/// Only the variables matter, and the values can run to megabytes.
fn data_statement(mut cursor: Cursor) -> Option<Specification> {
    let mut mentioned = Vec::new();
    while !cursor.is_at_end() {
        let mut object = cursor;
        while object.eat(b'(') {}
        mentioned.push((object.span(), object.variable_name()?, Attributes::SAVE));
        cursor.skip_group().or_else(|| cursor.reference().map(drop))?;
        if cursor.eat_operator(Operator::Divide) {
            while !cursor.eat_operator(Operator::Divide) {
                (cursor.advance() != TokenKind::End).then_some(())?;
            }
        }
        cursor.eat(b',');
    }
    Some(Specification::Storage { variables: Vec::new(), mentioned, sharing: Box::default() })
}

fn specifics(mut cursor: Cursor) -> Option<Specification> {
    cursor.eat_double_colon();
    list(&mut cursor, Cursor::name).map(Specification::Specifics)
}

/// The attributes between a keyword and `::`, each with a cursor just after its name.
fn attribute_words<'a>(cursor: &mut Cursor<'a>) -> Option<Vec<(&'static str, Cursor<'a>)>> {
    let mut words = Vec::new();
    while cursor.eat(b',') {
        words.push((cursor.name()?.as_str(), *cursor));
        cursor.skip_group();
    }
    cursor.eat_double_colon();
    Some(words)
}

fn bindings(mut cursor: Cursor) -> Option<Specification> {
    let interface = if cursor.is_at(b'(') { cursor.parenthesized()?.as_name() } else { None };
    let mut pass = Pass::First;
    for (word, after) in attribute_words(&mut cursor)? {
        match word {
            "nopass" => pass = Pass::None,
            "pass" if after.is_at(b'(') => pass = Pass::Named(after.skipping(1).name()?),
            _ => {}
        }
    }
    let binding = |item: &mut Cursor| {
        let name = item.name()?;
        let procedure = if item.eat_kind(TokenKind::Arrow) { item.name()? } else { interface.unwrap_or(name) };
        Some(Binding { name, procedure, pass, is_deferred: interface.is_some() })
    };
    list(&mut cursor, binding).map(Specification::Bindings)
}

fn generic(mut cursor: Cursor) -> Option<Specification> {
    attribute_words(&mut cursor)?;
    let name = generic_name(&mut cursor)?;
    cursor.eat_kind(TokenKind::Arrow).then_some(())?;
    Some(Specification::Generic(Generic { name, specifics: list(&mut cursor, Cursor::name)? }))
}

fn with_access(access: Option<bool>, inner: Specification) -> Specification {
    match access {
        Some(is_public) => Specification::WithAccess { is_public, inner: Box::new(inner) },
        None => inner,
    }
}

fn derived_type(mut cursor: Cursor) -> Option<Specification> {
    let (mut parent, mut access) = (None, None);
    for (word, after) in attribute_words(&mut cursor)? {
        match word {
            "extends" => parent = after.skipping(1).name(),
            "public" | "private" => access = Some(word == "public"),
            _ => {}
        }
    }
    let span = cursor.span();
    let definition = DerivedType {
        name: cursor.name()?,
        span,
        parent,
        components: Variables::default(),
        bindings: Vec::new(),
        generics: Vec::new(),
        finalizers: Vec::new(),
        is_incomplete: false,
    };
    Some(with_access(access, Specification::Type(Box::new(definition))))
}

fn intrinsic_type(cursor: &mut Cursor) -> Option<Type> {
    let span = cursor.span();
    let sized = |base, bytes| Some(Type { base, kind: Some(Arc::new(Expr::new(ExprKind::Integer(bytes), span))) });
    let base = match cursor.word() {
        "integer" => BaseType::Integer,
        "real" => BaseType::Real,
        "complex" => BaseType::Complex,
        "logical" => BaseType::Logical,
        "character" => BaseType::Character,
        "byte" if cursor.eat_word("byte") => return sized(BaseType::Integer, 1),
        _ if cursor.eat_words("double", "precision") => return sized(BaseType::Real, 8),
        _ if cursor.eat_words("double", "complex") => return sized(BaseType::Complex, 8),
        _ => return None,
    };
    cursor.advance();
    Some(Type { base, kind: None })
}

/// The `8` of `real*8` or the `(*)` of `character*(*)`, after the star.
fn star_length(cursor: &mut Cursor) -> Option<Expr> {
    let span = cursor.span();
    match cursor.peek() {
        TokenKind::Symbol(b'(') => cursor.arguments()?.into_vec().pop(),
        _ => Some(Expr::new(ExprKind::Integer(cursor.label()?.into()), span)),
    }
}

fn kind_selector(cursor: &mut Cursor, ty: &mut Type) -> Option<()> {
    if cursor.eat_operator(Operator::Multiply) {
        let mut length = star_length(cursor)?;
        if let (BaseType::Complex, ExprKind::Integer(bytes)) = (ty.base, &mut length.kind) {
            *bytes /= 2;
        }
        ty.kind = Some(Arc::new(length));
    } else if cursor.is_at(b'(') {
        let wanted = if ty.base == BaseType::Character { "len" } else { "kind" };
        let chosen =
            cursor.arguments()?.into_iter().find(|item| item.keyword().is_none_or(|keyword| keyword == wanted));
        ty.kind = chosen.map(|item| Arc::new(if let ExprKind::Keyword(_, value) = item.kind { *value } else { item }));
    }
    Some(())
}

/// Leaves the cursor where it was if it is not at a type.
pub fn type_specification(cursor: &mut Cursor) -> Option<Type> {
    let mut ahead = *cursor;
    let ty = match intrinsic_type(&mut ahead) {
        Some(mut ty) => kind_selector(&mut ahead, &mut ty).map(|()| ty)?,
        None => {
            let (word, mut inner) = (ahead.word(), ahead.skipping(2));
            let base = match word {
                "procedure" => BaseType::Procedure(inner.name()),
                "type" => intrinsic_type(&mut { inner })
                    .map(|ty| ty.base)
                    .or(inner.name().map(BaseType::Derived))
                    .unwrap_or(BaseType::Any),
                "class" => inner.name().map_or(BaseType::Any, BaseType::Class),
                _ => return None,
            };
            ahead.advance();
            ahead.skip_group()?;
            Type { base, kind: None }
        }
    };
    *cursor = ahead;
    Some(ty)
}

/// The type in an IMPLICIT statement, where the last parentheses hold letters and not a kind.
pub fn implicit_type(cursor: &mut Cursor) -> Option<Type> {
    let mut whole = *cursor;
    type_specification(&mut whole).filter(|_| whole.is_at(b'(')).or_else(|| intrinsic_type(cursor))
}

/// A name with its own shape, length and initial value.
pub fn declarator(cursor: &mut Cursor) -> Option<Variable> {
    let span = cursor.span();
    let mut variable = Variable::new(cursor.name()?, span);
    loop {
        if cursor.is_at(b'(') {
            variable.shape = Some(cursor.arguments()?.into());
        } else if cursor.is_at(b'[') {
            cursor.skip_group()?;
        } else if cursor.eat_operator(Operator::Multiply) {
            variable.ty.kind = Some(Arc::new(star_length(cursor)?));
        } else {
            break;
        }
    }
    if cursor.eat(b'=') || cursor.eat_kind(TokenKind::Arrow) {
        variable.initial = Some(Box::new(cursor.expression()?));
        variable.attributes |= Attributes::SAVE;
    }
    Some(variable)
}

/// What the attributes of a declaration give to each of its names.
#[derive(Default)]
struct Shared {
    attributes: Attributes,
    shape: Option<Arc<[Expr]>>,
    access: Option<bool>,
}

impl Shared {
    /// Reads one attribute. Says whether it is a word that can also open a statement.
    fn read(&mut self, cursor: &mut Cursor) -> Option<bool> {
        let word = cursor.name()?.as_str();
        let (first, second) = (cursor.skipping(1).word(), cursor.skipping(2).word());
        self.attributes |= match if word == "attributes" { first } else { word } {
            "allocatable" => Attributes::ALLOCATABLE,
            "pointer" => Attributes::POINTER,
            "target" => Attributes::TARGET,
            "parameter" => Attributes::PARAMETER,
            "save" | "static" => Attributes::SAVE,
            "optional" => Attributes::OPTIONAL,
            "value" => Attributes::VALUE,
            "contiguous" => Attributes::CONTIGUOUS,
            "external" => Attributes::EXTERNAL,
            "intrinsic" => Attributes::INTRINSIC,
            "device" | "constant" | "texture" => Attributes::DEVICE,
            "managed" | "unified" => Attributes::MANAGED,
            "shared" => Attributes::SHARED,
            "pinned" | "automatic" => Attributes::NONE,
            "intent" if first == "out" => Attributes::INTENT_OUT,
            "intent" if first == "in" && second != "out" => Attributes::INTENT_IN,
            "intent" => Attributes::INTENT_IN | Attributes::INTENT_OUT,
            "dimension" => {
                if cursor.is_at(b'(') {
                    self.shape = Some(cursor.arguments()?.into());
                }
                return Some(true);
            }
            _ => {
                if matches!(word, "public" | "private") {
                    self.access = Some(word == "public");
                }
                cursor.skip_group();
                return Some(false);
            }
        };
        if matches!(word, "intent" | "attributes") {
            cursor.skip_group()?;
        }
        Some(true)
    }
}

/// A type declaration, or an attribute statement such as DIMENSION.
fn declaration(mut cursor: Cursor) -> Option<Specification> {
    let mut shared = Shared::default();
    let ty = type_specification(&mut cursor);
    if ty.is_none() && !shared.read(&mut cursor)? {
        return None;
    }
    let has_attributes = memchr::memmem::find(cursor.line.text, b"::").is_some();
    // A macro that the build defines as `, contiguous` or as nothing stands here without a comma.
    while has_attributes && !cursor.is_at(b':') && !cursor.is_at_end() {
        cursor.eat(b',');
        shared.read(&mut cursor)?;
    }
    if !cursor.eat_double_colon() {
        cursor.eat(b',');
    }
    let ty = ty.unwrap_or_default();
    let declared = |item: &mut Cursor| {
        // `save /block/` names no variable.
        if item.eat_operator(Operator::Divide) {
            return (item.name().is_some() && item.eat_operator(Operator::Divide)).then_some(None);
        }
        let mut variable = declarator(item)?;
        if item.eat_operator(Operator::Divide) {
            while !item.eat_operator(Operator::Divide) && item.advance() != TokenKind::End {}
            variable.attributes |= Attributes::SAVE;
        }
        variable.ty = Type { base: ty.base, kind: variable.ty.kind.or_else(|| ty.kind.clone()) };
        variable.shape = variable.shape.or_else(|| shared.shape.clone());
        variable.attributes |= shared.attributes;
        Some(Some(variable))
    };
    let variables = list(&mut cursor, declared)?.into_iter().flatten().collect();
    Some(with_access(shared.access, Specification::Declare(variables)))
}
