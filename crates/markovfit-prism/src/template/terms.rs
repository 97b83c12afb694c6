//! The expressions in the parameters by which a template's fixed matrices are multiplied.

use rustc_hash::FxHashMap;

use crate::Expr;
use crate::expr::{Form, Op};

/// A value with its derivative by each parameter.
#[derive(Clone, Debug)]
pub struct Derived {
    /// The value.
    pub value: f64,
    /// The derivatives.
    pub slopes: Vec<f64>,
}

/// A *factor* is an atom with values for its inputs, and a *term* the product of the factors of
/// commands that move together. Both are numbered as they are met. Term 0 is the empty product.
#[derive(Clone)]
pub struct Terms {
    atoms: Vec<Expr>,
    parameters: usize,
    factors: Vec<(usize, Vec<f64>)>,
    factor_numbers: FxHashMap<(usize, Vec<u64>), u32>,
    products: Vec<Vec<u32>>,
    product_numbers: FxHashMap<Vec<u32>, u32>,
}

impl Derived {
    fn constant(value: f64, parameters: usize) -> Self {
        Self { value, slopes: vec![0.0; parameters] }
    }

    /// Applies a binary operator.
    fn with(mut self, op: Op, other: &Self) -> Self {
        let (a, b) = (self.value, other.value);
        let value = op.apply(crate::Type::Real, a, b).unwrap_or(f64::NAN);
        let (by_a, by_b) = match op {
            Op::Add => (1.0, 1.0),
            Op::Negate => (-1.0, 0.0),
            Op::Multiply => (b, a),
            Op::Divide => (1.0 / b, -value / b),
            Op::Power => (b * a.powf(b - 1.0), if value == 0.0 { 0.0 } else { value * a.ln() }),
            Op::Log => (1.0 / (a * b.ln()), -value / (b * b.ln())),
            Op::Min | Op::Max => (f64::from(value == a), f64::from(value != a)),
            _ => unreachable!("{op:?} gives no real number"),
        };
        // A side that does not depend on a parameter adds nothing, even where it has no derivative.
        let part = |by: f64, slope: f64| if slope == 0.0 { 0.0 } else { by * slope };
        for (own, &other) in self.slopes.iter_mut().zip(&other.slopes) {
            *own = part(by_a, *own) + part(by_b, other);
        }
        Self { value, ..self }
    }
}

fn derive(expr: &Expr, inputs: &[f64], at: &[f64]) -> Derived {
    match expr.form() {
        Form::Value(value) => Derived::constant(*value, at.len()),
        Form::Operand(number) => Derived::constant(inputs[*number], at.len()),
        Form::Parameter(number) => {
            let mut own = Derived::constant(at[*number], at.len());
            own.slopes[*number] = 1.0;
            own
        }
        Form::Variable(_) => unreachable!("atoms read the state through operands"),
        Form::Apply(Op::Conditional, arms) => {
            derive(&arms[if derive(&arms[0], inputs, at).value == 0.0 { 2 } else { 1 }], inputs, at)
        }
        Form::Apply(op, arguments) => {
            let first = derive(&arguments[0], inputs, at);
            match &arguments[1..] {
                [] => first.clone().with(*op, &first),
                rest => rest
                    .iter()
                    .fold(first, |left, right| left.with(*op, &derive(right, inputs, at))),
            }
        }
    }
}

/// An atom in PRISM's syntax, with brackets around it unless it is one name, number or call.
fn spelled(expr: &Expr, inputs: &[f64], names: &[String]) -> String {
    let number =
        |value: f64| if value < 0.0 { format!("({value:?})") } else { format!("{value:?}") };
    let (op, arguments) = match expr.form() {
        Form::Value(value) => return number(*value),
        Form::Operand(input) => return number(inputs[*input]),
        Form::Parameter(parameter) => return names[*parameter].clone(),
        Form::Variable(_) => unreachable!("atoms read the state through operands"),
        Form::Apply(op, arguments) => (op, arguments),
    };
    let parts = Vec::from_iter(arguments.iter().map(|argument| spelled(argument, inputs, names)));
    match op {
        Op::Conditional => {
            parts[if derive(&arguments[0], inputs, &[]).value == 0.0 { 2 } else { 1 }].clone()
        }
        Op::Negate => format!("(-{})", parts[0]),
        Op::Add => format!("({})", parts.join(" + ")),
        Op::Multiply => format!("({})", parts.join("*")),
        Op::Divide => format!("({})", parts.join("/")),
        Op::Power => format!("({})", parts.join("^")),
        _ => format!("{}({})", format!("{op:?}").to_lowercase(), parts.join(", ")),
    }
}

impl Terms {
    pub(super) fn new(atoms: Vec<Expr>, parameters: usize) -> Self {
        let (factors, factor_numbers, products, product_numbers) = Default::default();
        let mut terms =
            Self { atoms, parameters, factors, factor_numbers, products, product_numbers };
        terms.product(&mut []);
        terms
    }

    pub(crate) fn factor(&mut self, atom: usize, inputs: &[f64]) -> u32 {
        let key = (atom, inputs.iter().map(|input| input.to_bits()).collect());
        *self.factor_numbers.entry(key).or_insert_with(|| {
            self.factors.push((atom, inputs.to_vec()));
            self.factors.len() as u32 - 1
        })
    }

    pub(crate) fn product(&mut self, factors: &mut [u32]) -> u32 {
        factors.sort_unstable();
        self.product_numbers.get(&*factors).copied().unwrap_or_else(|| {
            self.product_numbers.insert(factors.to_vec(), self.products.len() as u32);
            self.products.push(factors.to_vec());
            self.products.len() as u32 - 1
        })
    }

    /// The factors of each term.
    pub fn products(&self) -> &[Vec<u32>] {
        &self.products
    }

    /// The number of factors.
    pub fn factor_count(&self) -> usize {
        self.factors.len()
    }

    /// A factor at these values of the parameters.
    pub fn factor_at(&self, factor: usize, at: &[f64]) -> Derived {
        let (atom, inputs) = &self.factors[factor];
        derive(&self.atoms[*atom], inputs, at)
    }

    /// A multiple of a term, as a formula in the parameters that have these names.
    pub(super) fn text(&self, term: u32, coefficient: f64, names: &[String]) -> String {
        let factors =
            self.products[term as usize].iter().map(|&factor| &self.factors[factor as usize]);
        let factors = factors.map(|(atom, inputs)| spelled(&self.atoms[*atom], inputs, names));
        let number = (coefficient != 1.0 || term == 0).then(|| format!("{coefficient:?}"));
        Vec::from_iter(number.into_iter().chain(factors)).join("*")
    }

    /// A factor at values that have no relation to each other, where a sum that is 1 is so always.
    pub(crate) fn probe(&self, factor: u32) -> f64 {
        let at = Vec::from_iter((0..self.parameters).map(|k| 1.0 / (k as f64 + 7.3).sqrt()));
        self.factor_at(factor as usize, &at).value
    }
}
