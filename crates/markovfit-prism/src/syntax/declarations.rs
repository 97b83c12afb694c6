//! The grammar of model files.

use super::parser::{Kind, Parser};
use super::{
    Ast, Command, Constant, Domain, File, Module, Name, RewardItem, Shared, System, Update,
    Variable,
};
use crate::{ModelType, Result, Type};

const OTHER_MODEL_TYPES: [&str; 12] =
    ["pta", "pomdp", "popta", "smg", "csg", "ma", "lts", "ctmdp", "stpg", "tsg", "idtmc", "imdp"];

impl<'s> Parser<'s> {
    /// Parses a whole model file.
    pub fn model(mut self) -> Result<File<'s>> {
        let mut file = File::default();
        while !self.sees(Kind::End) {
            if !self.definition(&mut file)? {
                self.declaration(&mut file)?;
            }
        }
        Ok(file)
    }

    /// Parses a constant, formula or label if one is next. Files of properties have these too.
    pub(super) fn definition(&mut self, file: &mut File<'s>) -> Result<bool> {
        let defined = |parser: &mut Self| {
            parser.expect("=").and_then(|()| parser.until(";", Self::expression))
        };
        if self.take("formula") {
            file.formulas.push((self.name()?, defined(self)?));
        } else if self.take("label") {
            file.labels.push((self.quoted()?, defined(self)?));
        } else if self.peek() == "const"
            || (matches!(self.peek(), "rate" | "prob") && self.peek_at(1).kind == Kind::Word)
        {
            let ty = match self.advance() {
                "const" if self.take("bool") => Type::Bool,
                "const" if self.take("int") || !self.take("double") => Type::Int,
                _ => Type::Real,
            };
            let name = self.name()?;
            let value = if self.take(";") { None } else { Some(defined(self)?) };
            file.constants.push(Constant { name, ty, value });
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn declaration(&mut self, file: &mut File<'s>) -> Result<()> {
        let (at, keyword) = (self.at(), self.peek());
        let model_type = match keyword {
            "dtmc" | "probabilistic" => Some(ModelType::Dtmc),
            "ctmc" | "stochastic" => Some(ModelType::Ctmc),
            "mdp" | "nondeterministic" => Some(ModelType::Mdp),
            _ => None,
        };
        let mut repeated = false;
        if model_type.is_some() {
            self.advance();
            repeated = std::mem::replace(&mut file.model_type, model_type).is_some();
        } else if OTHER_MODEL_TYPES.contains(&keyword)
            || matches!(keyword, "observables" | "observable" | "player")
        {
            return Err(self.fault(
                at,
                format!("{keyword} is not supported: models must be dtmc, ctmc or mdp"),
            ));
        } else if self.take("global") {
            file.globals.push(self.variable()?);
        } else if self.take("module") {
            file.modules.push((self.name()?, self.module()?));
        } else if self.take("rewards") {
            let name = if self.sees(Kind::Quoted) { self.quoted()? } else { Name { text: "", at } };
            file.rewards.push((name, self.reward_items()?));
        } else if self.take("init") {
            repeated = file.init.replace(self.until("endinit", Self::expression)?).is_some();
        } else if self.take("system") {
            repeated = file.system.replace((at, self.until("endsystem", Self::system)?)).is_some();
        } else {
            return Err(self.unexpected("a declaration such as const, module or label"));
        }
        if repeated { Err(self.fault(at, "a model can have only one of these")) } else { Ok(()) }
    }

    fn variable(&mut self) -> Result<Variable<'s>> {
        let name = self.until(":", Self::name)?;
        let domain = if self.take("bool") {
            Domain::Bool
        } else if self.take("int") {
            Domain::Unbounded
        } else if self.take("[") {
            Domain::Range(self.until("..", Self::expression)?, self.until("]", Self::expression)?)
        } else if self.peek() == "clock" {
            return Err(
                self.fault(self.at(), "clocks are not supported: models must be dtmc, ctmc or mdp")
            );
        } else {
            return Err(self.unexpected("a range, bool or int"));
        };
        let initial = if self.take("init") { Some(self.expression()?) } else { None };
        self.expect(";").map(|()| Variable { name, domain, initial })
    }

    fn module(&mut self) -> Result<Module<'s>> {
        if self.take("=") {
            let base = self.until("[", Self::name)?;
            let pair = |parser: &mut Self| Ok((parser.until("=", Self::name)?, parser.name()?));
            let pairs = self.until("]", |parser| parser.separated(",", pair))?;
            return self.expect("endmodule").map(|()| Module::Renamed { base, pairs });
        }
        let (mut variables, mut commands) = (Vec::new(), Vec::new());
        while !self.take("endmodule") {
            if let Some(action) = self.action()? {
                let guard = self.until("->", Self::expression)?;
                let updates = self.until(";", |parser| parser.separated("+", Self::update))?;
                commands.push(Command { action, guard, updates });
            } else if self.sees_name() {
                variables.push(self.variable()?);
            } else {
                return Err(self.unexpected("a variable, a command or endmodule"));
            }
        }
        Ok(Module::Own { variables, commands })
    }

    /// `[name]` or `[]`, if one is next.
    fn action(&mut self) -> Result<Option<Name<'s>>> {
        let at = self.at();
        if !self.take("[") {
            return Ok(None);
        }
        let text = if self.take("]") { "" } else { self.until("]", Self::name)?.text };
        Ok(Some(Name { text, at }))
    }

    fn update(&mut self) -> Result<Update<'s>> {
        let bare = (self.peek() == "(" && self.peek_at(2).text == "'")
            || (self.peek() == "true" && self.peek_at(1).text != "?");
        let weight = if bare { None } else { Some(self.until(":", Self::expression)?) };
        let assignments =
            if self.take("true") { Vec::new() } else { self.separated("&", Self::assignment)? };
        Ok(Update { weight, assignments })
    }

    fn assignment(&mut self) -> Result<(Name<'s>, Ast<'s>)> {
        self.expect("(")?;
        let variable = self.until("'", Self::name)?;
        self.expect("=")?;
        Ok((variable, self.until(")", Self::expression)?))
    }

    fn reward_items(&mut self) -> Result<Vec<RewardItem<'s>>> {
        let mut items = Vec::new();
        while !self.take("endrewards") {
            let (action, guard) = (self.action()?, self.until(":", Self::expression)?);
            items.push(RewardItem { action, guard, value: self.until(";", Self::expression)? });
        }
        Ok(items)
    }

    /// `||` binds loosest, then `|||`, then `|[a]|`.
    fn system(&mut self) -> Result<System<'s>> {
        let chain = |systems: Vec<System<'s>>, shared: fn() -> Shared<'s>| {
            let mut systems = systems.into_iter();
            let first = systems.next().expect("a list has an item");
            match Vec::from_iter(systems.map(|system| (shared(), system))) {
                rest if rest.is_empty() => first,
                rest => System::Parallel(first.into(), rest),
            }
        };
        let interleaved = |parser: &mut Self| {
            Ok(chain(parser.separated("|||", Self::listed_system)?, || Shared::Listed(Vec::new())))
        };
        self.nested(|parser| Ok(chain(parser.separated("||", interleaved)?, || Shared::Common)))
    }

    fn listed_system(&mut self) -> Result<System<'s>> {
        let (first, mut rest) = (self.nested(Self::renamed_system)?, Vec::new());
        while self.take("|") {
            self.expect("[")?;
            let actions = self.until("]", |parser| parser.separated(",", Self::name))?;
            self.expect("|")?;
            rest.push((Shared::Listed(actions), self.nested(Self::renamed_system)?));
        }
        Ok(if rest.is_empty() { first } else { System::Parallel(first.into(), rest) })
    }

    fn renamed_system(&mut self) -> Result<System<'s>> {
        let inner = if self.take("(") {
            self.until(")", Self::system)?
        } else {
            System::Module(self.name()?)
        };
        let mut renamings = Vec::new();
        while matches!(self.peek(), "/" | "{") {
            let hides = self.take("/");
            self.expect("{")?;
            let pair = |parser: &mut Self| {
                let action = parser.name()?;
                if hides {
                    return Ok((action, ""));
                }
                parser.expect("<").and_then(|()| parser.expect("-"))?;
                Ok((action, parser.name()?.text))
            };
            renamings.push(self.until("}", |parser| parser.separated(",", pair))?);
        }
        Ok(if renamings.is_empty() { inner } else { System::Renamed(inner.into(), renamings) })
    }
}
