//! Turns parsed expressions into checked ones: resolves names, checks types and folds constants.

mod operators;
mod typing;

use rustc_hash::FxHashMap;
pub(crate) use typing::apply;

use crate::expr::{Expr, Form, Type};
use crate::syntax::{Ast, Constant, File, MOST_NESTING, Name, Node};
use crate::{Constants, ErrorKind, Operand, Result, Source};

/// The most operations in one expression, and in all of a file's, with formulas written out.
const LARGEST_EXPRESSION: usize = 1 << 22;
const LARGEST_FILE: usize = 1 << 26;

/// What each name of a program stands for, or the undefined constant that it waits on.
pub(crate) type Names = FxHashMap<String, Result<Expr>>;

#[derive(Clone, Copy)]
enum Meaning<'a> {
    Constant(&'a Constant<'a>),
    Formula(&'a Ast<'a>),
    Variable(usize, Type),
}

/// Keeps labels apart from the other names.
type Key<'a> = (&'a str, bool);

pub(crate) struct Resolver<'a> {
    source: &'a Source,
    given: &'a Constants,
    /// The program's names, while resolving a property.
    outer: Option<&'a Names>,
    meanings: FxHashMap<Key<'a>, Meaning<'a>>,
    /// The renaming of the module being resolved, which reaches into the formulas that it uses.
    renaming: FxHashMap<&'a str, &'a str>,
    /// Definitions resolved so far, without and with the renaming; `None` while one is under way.
    known: [FxHashMap<Key<'a>, Option<Expr>>; 2],
    nesting: usize,
    size: usize,
    /// The undefined real constants.
    pub parameters: Vec<String>,
    pub operands: Vec<(Operand, usize)>,
}

impl<'a> Resolver<'a> {
    /// A resolver that knows the file's constants and formulas.
    pub fn new(source: &'a Source, file: &'a File<'a>, given: &'a Constants) -> Result<Self> {
        let (meanings, renaming, known, parameters, operands) = Default::default();
        let mut resolver = Self {
            source,
            given,
            outer: None,
            meanings,
            renaming,
            known,
            nesting: 0,
            size: 0,
            parameters,
            operands,
        };
        for constant in &file.constants {
            resolver.declare(constant.name, false, Meaning::Constant(constant))?;
            match (given.take(constant.name.text), &constant.value) {
                (Some(_), Some(_)) => {
                    return Err(resolver
                        .fault(constant.name, "has a value here, and cannot be given another"));
                }
                (None, None) if constant.ty == Type::Real => {
                    resolver.parameters.push(constant.name.text.to_owned())
                }
                _ => {}
            }
        }
        file.formulas
            .iter()
            .try_for_each(|(name, ast)| resolver.declare(*name, false, Meaning::Formula(ast)))?;
        Ok(resolver)
    }

    pub fn for_property(
        source: &'a Source,
        file: &'a File<'a>,
        given: &'a Constants,
        outer: &'a Names,
    ) -> Result<Self> {
        let mut resolver =
            Self { outer: Some(outer), parameters: Vec::new(), ..Self::new(source, file, given)? };
        let mut own = file
            .constants
            .iter()
            .map(|constant| constant.name)
            .chain(file.formulas.iter().map(|formula| formula.0));
        if let Some(name) = own.find(|name| outer.contains_key(name.text)) {
            return Err(resolver.fault(name, "is already declared in the model"));
        }
        file.labels
            .iter()
            .try_for_each(|(name, ast)| resolver.declare(*name, true, Meaning::Formula(ast)))?;
        Ok(resolver)
    }

    /// An error that begins with the name.
    pub fn fault(&self, name: Name, cause: &str) -> crate::Error {
        self.source.fault(name.at, format!("{} {cause}", name.text))
    }

    fn declare(&mut self, name: Name<'a>, is_label: bool, meaning: Meaning<'a>) -> Result<()> {
        match self.meanings.insert((name.text, is_label), meaning) {
            Some(_) => Err(self.fault(name, "is declared twice")),
            None => Ok(()),
        }
    }

    pub fn declare_variable(&mut self, name: Name<'a>, number: usize, ty: Type) -> Result<()> {
        self.declare(name, false, Meaning::Variable(number, ty))
    }

    pub fn is_formula(&self, name: &str) -> bool {
        matches!(self.meanings.get(&(name, false)), Some(Meaning::Formula(_)))
    }

    /// The number and type of the variable that the name is, once renamed.
    pub fn variable(&self, name: Name<'a>) -> Result<(usize, Type)> {
        match self.meanings.get(&(self.renamed(name).text, false)) {
            Some(&Meaning::Variable(number, ty)) => Ok((number, ty)),
            _ => Err(self.fault(self.renamed(name), "is not a variable")),
        }
    }

    pub fn set_renaming(&mut self, renaming: FxHashMap<&'a str, &'a str>) {
        self.renaming = renaming;
        self.known[1].clear();
    }

    pub fn renamed(&self, name: Name<'a>) -> Name<'a> {
        Name { text: self.renaming.get(name.text).unwrap_or(&name.text), ..name }
    }

    /// Every declared name. A definition may wait on an undefined constant while nothing uses it.
    pub fn all_names(&mut self, declared: impl Iterator<Item = Name<'a>>) -> Result<Names> {
        declared
            .map(|name| match self.name(name, false) {
                Err(error) if error.kind() != ErrorKind::Undefined => Err(error),
                resolved => Ok((name.text.to_owned(), resolved)),
            })
            .collect()
    }

    /// An expression of the given type; an integer will do for a real number.
    pub fn typed(&mut self, ast: &'a Ast<'a>, ty: Type, role: &str) -> Result<Expr> {
        let expr = self.expression(ast)?;
        if expr.ty() != ty && (expr.ty(), ty) != (Type::Int, Type::Real) {
            let cause =
                format!("{role} must be {}, but this is {}", ty.described(), expr.ty().described());
            return Err(self.source.fault(ast.at, cause));
        }
        self.size += expr.size();
        if self.size > LARGEST_FILE {
            return Err(self.source.fault(ast.at, format!("with its formulas written out, the file has more than {LARGEST_FILE} operations")));
        }
        Ok(expr)
    }

    /// The value of an expression that must be the same in every state.
    pub fn value(&mut self, ast: &'a Ast<'a>, ty: Type, role: &str) -> Result<f64> {
        let expr = self.typed(ast, ty, role)?;
        expr.value().ok_or_else(|| self.not_constant(ast.at, &expr, role))
    }

    fn not_constant(&self, at: usize, expr: &Expr, role: &str) -> crate::Error {
        if expr.has_parameters() {
            let cause = format!(
                "{role} depends on an undefined constant; give values for {}",
                self.parameters.join(", ")
            );
            return self.source.fault(at, cause).of_kind(ErrorKind::Undefined);
        }
        let can_run = expr.variables_end() == 0 && self.operands.is_empty();
        match can_run.then(|| crate::code::Code::new(expr).evaluate(&[], &[])) {
            Some(Err(fault)) => self.source.fault(at, format!("{role} has no value: {fault}")),
            _ => self.source.fault(at, format!("{role} must be constant")),
        }
    }

    pub fn expression(&mut self, ast: &'a Ast<'a>) -> Result<Expr> {
        self.nesting += 1;
        let resolved = match &ast.node {
            _ if self.nesting > MOST_NESTING => Err(self.too_large(ast.at)),
            Node::Literal(value, ty) => Ok(Expr::constant(*value, *ty)),
            Node::Name(text) => self.name(Name { text, at: ast.at }, false),
            Node::Label(text) => self.name(Name { text, at: ast.at }, true),
            Node::Operator(operator) => self.operator(operator, ast.at),
            Node::Apply(op, arguments) => self.application(*op, arguments, ast.at),
        };
        self.nesting -= 1;
        match resolved {
            Ok(expr) if expr.depth() > MOST_NESTING || expr.size() > LARGEST_EXPRESSION => {
                Err(self.too_large(ast.at))
            }
            _ => resolved,
        }
    }

    fn too_large(&self, at: usize) -> crate::Error {
        let limits = format!(
            "nested more than {MOST_NESTING} deep or has more than {LARGEST_EXPRESSION} operations"
        );
        self.source.fault(at, format!("with its formulas written out, this is {limits}"))
    }

    fn name(&mut self, name: Name<'a>, is_label: bool) -> Result<Expr> {
        let name = self.renamed(name);
        let key = (name.text, is_label);
        let meaning = match self.meanings.get(&key) {
            Some(&Meaning::Variable(number, ty)) => {
                return Ok(Expr::new(Form::Variable(number), ty));
            }
            Some(&meaning) => meaning,
            None if is_label => {
                return Ok(self.operand(Operand::Label(name.text.to_owned()), Type::Bool, name.at));
            }
            None => return self.outer_name(name),
        };
        let cache =
            usize::from(matches!(meaning, Meaning::Formula(_)) && !self.renaming.is_empty());
        match self.known[cache].get(&key) {
            Some(Some(expr)) => return Ok(expr.clone()),
            Some(None) => return Err(self.fault(name, "is defined in terms of itself")),
            None => self.known[cache].insert(key, None),
        };
        // A definition takes more of the stack than an operator, and so counts as a level of its own.
        self.nesting += 1;
        let resolved = match meaning {
            Meaning::Formula(ast) if is_label => self.typed(ast, Type::Bool, "a label"),
            Meaning::Formula(ast) => self.expression(ast),
            Meaning::Constant(constant) => self.constant(constant),
            Meaning::Variable(..) => unreachable!("returned above"),
        };
        self.nesting -= 1;
        match &resolved {
            Ok(expr) => self.known[cache].insert(key, Some(expr.clone())),
            Err(_) => self.known[cache].remove(&key),
        };
        resolved
    }

    fn outer_name(&self, name: Name) -> Result<Expr> {
        match self.outer.and_then(|outer| outer.get(name.text)) {
            Some(Ok(expr)) if expr.has_parameters() => Err(self
                .fault(name, "depends on an undefined constant")
                .of_kind(ErrorKind::Undefined)),
            Some(resolved) => resolved.clone(),
            None => {
                let own = self.meanings.keys().filter(|key| !key.1).map(|key| key.0);
                let known =
                    own.chain(self.outer.into_iter().flat_map(Names::keys).map(String::as_str));
                let quotes =
                    if self.outer.is_some() { "; a label needs quotation marks" } else { "" };
                Err(self.fault(
                    name,
                    &format!("is not declared{quotes}{}", crate::suggestion(name.text, known)),
                ))
            }
        }
    }

    fn constant(&mut self, constant: &'a Constant<'a>) -> Result<Expr> {
        let Constant { name, ty, value } = constant;
        if let Some(ast) = value {
            // A renaming replaces a constant's name, and does not reach into its definition.
            let renaming = std::mem::take(&mut self.renaming);
            let expr = self.typed(ast, *ty, "the constant");
            self.renaming = renaming;
            return match expr? {
                expr if expr.has_parameters() && expr.variables_end() == 0 => Ok(expr),
                expr => Ok(Expr::constant(
                    expr.value().ok_or_else(|| self.not_constant(ast.at, &expr, "the constant"))?,
                    *ty,
                )),
            };
        }
        if let Some(text) = self.given.take(name.text) {
            let value = match ty {
                Type::Bool => text.parse::<bool>().ok().map(f64::from),
                Type::Int => text.parse::<i32>().ok().map(f64::from),
                Type::Real => real_or_fraction(text),
            };
            let wrong = || {
                self.fault(*name, &format!("must be {}, but is given as {text:?}", ty.described()))
            };
            return value.map(|value| Expr::constant(value, *ty)).ok_or_else(wrong);
        }
        match self.parameters.iter().position(|parameter| parameter == name.text) {
            Some(number) => Ok(Expr::new(Form::Parameter(number), Type::Real)),
            None => Err(self
                .fault(
                    *name,
                    &format!(
                        "has no value; give one, as in --const {}=...{}",
                        name.text,
                        self.given.misspelling_of(name.text)
                    ),
                )
                .of_kind(ErrorKind::Undefined)),
        }
    }

    fn operand(&mut self, operand: Operand, ty: Type, at: usize) -> Expr {
        self.operands.push((operand, at));
        Expr::new(Form::Operand(self.operands.len() - 1), ty)
    }
}

fn real_or_fraction(text: &str) -> Option<f64> {
    let (numerator, denominator) = text.split_once('/').unwrap_or((text, "1"));
    let value = numerator.trim().parse::<f64>().ok()? / denominator.trim().parse::<f64>().ok()?;
    value.is_finite().then_some(value + 0.0)
}
