//! Typed expressions, and what their operators compute.

use std::sync::Arc;

/// The type of an expression. Values of all three are held as floats, with 0 and 1 for Booleans.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Type {
    /// `bool`
    Bool,
    /// `int`, of 32 bits.
    Int,
    /// `double`
    Real,
}

impl Type {
    pub(crate) fn described(self) -> &'static str {
        match self {
            Self::Bool => "a Boolean",
            Self::Int => "an integer",
            Self::Real => "a real number",
        }
    }

    /// A value of this type, as PRISM writes it.
    pub fn show(self, value: f64) -> String {
        if self == Self::Bool { (value != 0.0).to_string() } else { value.to_string() }
    }
}

/// Why an expression has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("an integer does not fit in 32 bits")]
    Overflow,
    #[error("mod needs a positive divisor")]
    Divisor,
    #[error("an integer has a negative power")]
    Exponent,
}

/// An operator. Those that take many arguments fold them from the left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Not,
    Negate,
    Floor,
    Ceil,
    Round,
    And,
    Or,
    Iff,
    Implies,
    Conditional,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Multiply,
    Divide,
    Power,
    Modulo,
    Log,
    Min,
    Max,
}

impl Op {
    /// Applies an operator that needs all its arguments, for a result of type `ty`. One that takes
    /// a single argument ignores `b`.
    #[inline(always)]
    pub fn apply(self, ty: Type, a: f64, b: f64) -> Result<f64, Fault> {
        let value = match self {
            Self::Not => f64::from(a == 0.0),
            Self::Negate => 0.0 - a,
            Self::Floor => a.floor(),
            Self::Ceil => a.ceil(),
            // Halves go up, also below zero.
            Self::Round => a.floor() + f64::from(a - a.floor() >= 0.5),
            Self::Equal | Self::Iff => f64::from(a == b),
            Self::Unequal => f64::from(a != b),
            Self::Less => f64::from(a < b),
            Self::AtMost => f64::from(a <= b),
            Self::Greater => f64::from(a > b),
            Self::AtLeast => f64::from(a >= b),
            Self::Add => a + b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Power if ty == Type::Int && b < 0.0 => return Err(Fault::Exponent),
            Self::Power => a.powf(b),
            Self::Modulo if b <= 0.0 => return Err(Fault::Divisor),
            Self::Modulo => f64::from((a as i32).rem_euclid(b as i32)),
            Self::Log => a.ln() / b.ln(),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::And | Self::Or | Self::Implies | Self::Conditional => {
                unreachable!("{self:?} is lazy")
            }
        };
        if ty == Type::Int && !(f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&value) {
            return Err(Fault::Overflow);
        }
        // Adding zero turns -0 into 0, which diagrams do not tell apart.
        Ok(value + 0.0)
    }
}

#[derive(Debug)]
pub(crate) enum Form {
    Value(f64),
    Variable(usize),
    /// An undefined real constant.
    Parameter(usize),
    /// A label or operator of a property, or an input of a template's atom.
    Operand(usize),
    /// Never `Implies`, which is rewritten.
    Apply(Op, Vec<Expr>),
}

#[derive(Debug)]
struct Node {
    form: Form,
    ty: Type,
    depth: usize,
    /// The nodes with shared parts written out.
    size: usize,
    /// One more than the highest variable read, or 0.
    variables_end: usize,
    has_parameters: bool,
}

/// A checked expression with its names resolved and its constant parts computed.
#[derive(Clone, Debug)]
pub struct Expr(Arc<Node>);

impl Expr {
    pub(crate) fn new(form: Form, ty: Type) -> Self {
        let (mut depth, mut size, mut variables_end, mut has_parameters) = (1, 1, 0, false);
        match &form {
            Form::Variable(variable) => variables_end = variable + 1,
            Form::Parameter(_) => has_parameters = true,
            Form::Value(_) | Form::Operand(_) => {}
            Form::Apply(_, arguments) => {
                for Self(argument) in arguments {
                    depth = depth.max(argument.depth + 1);
                    size += argument.size;
                    variables_end = variables_end.max(argument.variables_end);
                    has_parameters |= argument.has_parameters;
                }
            }
        }
        Self(Arc::new(Node { form, ty, depth, size, variables_end, has_parameters }))
    }

    pub(crate) fn constant(value: f64, ty: Type) -> Self {
        Self::new(Form::Value(value), ty)
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        self.0.ty
    }

    /// Its value, if that is the same in every state.
    pub fn value(&self) -> Option<f64> {
        if let Form::Value(value) = self.0.form { Some(value) } else { None }
    }

    /// The number of the property's operand, if the expression is nothing but that.
    pub fn operand(&self) -> Option<usize> {
        if let Form::Operand(number) = self.0.form { Some(number) } else { None }
    }

    pub(crate) fn form(&self) -> &Form {
        &self.0.form
    }

    pub(crate) fn depth(&self) -> usize {
        self.0.depth
    }

    pub(crate) fn size(&self) -> usize {
        self.0.size
    }

    pub(crate) fn variables_end(&self) -> usize {
        self.0.variables_end
    }

    pub(crate) fn has_parameters(&self) -> bool {
        self.0.has_parameters
    }
}
