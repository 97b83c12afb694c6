//! From a parsed file to a checked program.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::{Command, Definition, Group, OpenConstant, RewardItem, Update};
use crate::resolve::Resolver;
use crate::syntax::{self, Domain, File, Module, Name};
use crate::system::{Actions, compose};
use crate::{Constants, Expr, ModelType, Program, Result, Source, Type, Variable};

/// A module as the text of one that is written out, under a renaming.
struct Instance<'a> {
    name: Name<'a>,
    variables: &'a [syntax::Variable<'a>],
    commands: &'a [syntax::Command<'a>],
    renaming: FxHashMap<&'a str, &'a str>,
}

pub(crate) fn elaborate<'a>(
    source: &'a Source,
    file: &'a File<'a>,
    constants: &'a Constants,
) -> Result<Program> {
    if file.modules.is_empty() {
        return Err(source.fault(source.text().trim_end().len(), "the model has no module"));
    }
    let mut resolver = Resolver::new(source, file, constants)?;
    check_distinct(&resolver, file.modules.iter().map(|module| module.0))?;
    check_distinct(&resolver, file.labels.iter().map(|label| label.0))?;
    check_distinct(
        &resolver,
        file.rewards.iter().map(|rewards| rewards.0).filter(|name| !name.text.is_empty()),
    )?;
    let modules =
        file.modules.iter().map(|(name, module)| instance(&resolver, file, *name, module));
    let globals = Instance {
        name: file.modules[0].0,
        variables: &file.globals,
        commands: &[],
        renaming: FxHashMap::default(),
    };
    let instances: Vec<Instance> =
        std::iter::once(Ok(globals)).chain(modules).collect::<Result<_>>()?;

    let mut declared = Vec::new();
    for instance in &instances {
        resolver.set_renaming(instance.renaming.clone());
        for variable in instance.variables {
            let ty = if matches!(variable.domain, Domain::Bool) { Type::Bool } else { Type::Int };
            let name = resolver.renamed(variable.name);
            resolver.declare_variable(name, declared.len(), ty)?;
            declared.push(name);
        }
    }

    let (mut variables, mut groups, mut actions) = (Vec::new(), Vec::new(), Actions::default());
    let mut alphabets = Vec::new();
    for (owner, instance) in instances.iter().enumerate() {
        resolver.set_renaming(instance.renaming.clone());
        let own = variables.len()..variables.len() + instance.variables.len();
        for declaration in instance.variables {
            variables.push(variable(&mut resolver, declaration, owner, file.init.is_some())?);
        }
        let mut by_action = FxHashMap::default();
        for declaration in instance.commands {
            let action = actions.number(resolver.renamed(declaration.action).text);
            let group = *by_action.entry(action).or_insert_with(|| {
                groups.push(Group {
                    module: instance.name.text.to_owned(),
                    owner,
                    commands: Vec::new(),
                });
                groups.len() - 1
            });
            groups[group].commands.push(command(
                &mut resolver,
                declaration,
                &own,
                file.globals.len(),
            )?);
        }
        alphabets.push((instance.name.text, Vec::from_iter(by_action)));
    }
    resolver.set_renaming(FxHashMap::default());
    let synchronisations = compose(source, file.system.as_ref(), &alphabets[1..], &mut actions)?;

    let mut define = |name: &str, ast: &'a syntax::Ast<'a>, role| {
        Ok(Definition {
            name: name.to_owned(),
            at: ast.at,
            expr: resolver.typed(ast, Type::Bool, role)?,
        })
    };
    let init = file.init.as_ref().map(|ast| define("init", ast, "an init block")).transpose()?;
    let labels = file
        .labels
        .iter()
        .map(|(name, ast)| define(name.text, ast, "a label"))
        .collect::<Result<_>>()?;
    let mut rewards = Vec::new();
    for (name, items) in &file.rewards {
        let items = items.iter().map(|item| reward_item(&mut resolver, item, &actions));
        rewards.push((name.text.to_owned(), items.collect::<Result<_>>()?));
    }
    let definitions = file
        .constants
        .iter()
        .map(|constant| constant.name)
        .chain(file.formulas.iter().map(|formula| formula.0));
    let open = |Name { text, at }| OpenConstant {
        name: text.to_owned(),
        end: at + text.len(),
        given: constants.take(text).map(String::from),
    };
    let undefined = file.constants.iter().filter(|constant| constant.value.is_none());
    Ok(Program {
        open_constants: undefined.map(|constant| open(constant.name)).collect(),
        is_skeleton: false,
        source: source.clone(),
        model_type: file.model_type.unwrap_or(ModelType::Mdp),
        names: resolver.all_names(definitions.chain(declared))?,
        parameters: resolver.parameters,
        actions: actions.into_names(),
        variables,
        groups,
        synchronisations,
        init,
        labels,
        rewards,
    })
}

fn check_distinct<'a>(
    resolver: &Resolver,
    mut names: impl Iterator<Item = Name<'a>>,
) -> Result<()> {
    let mut seen = FxHashSet::default();
    names
        .find(|name| !seen.insert(name.text))
        .map_or(Ok(()), |name| Err(resolver.fault(name, "stands twice")))
}

fn instance<'a>(
    resolver: &Resolver,
    file: &'a File<'a>,
    name: Name<'a>,
    mut module: &'a Module<'a>,
) -> Result<Instance<'a>> {
    let mut renaming: FxHashMap<&str, &str> = FxHashMap::default();
    for step in 0..file.modules.len() {
        let (base, pairs) = match module {
            Module::Renamed { base, pairs } => (base, pairs),
            Module::Own { variables, commands } => {
                let kept = variables
                    .iter()
                    .find(|variable| step > 0 && !renaming.contains_key(variable.name.text));
                return match kept {
                    Some(kept) => Err(resolver
                        .fault(name, &format!("must rename the variable {}", kept.name.text))),
                    None => Ok(Instance { name, variables, commands, renaming }),
                };
            }
        };
        check_distinct(resolver, pairs.iter().map(|pair| pair.0))?;
        if let Some(formula) = pairs
            .iter()
            .flat_map(|pair| [pair.0, pair.1])
            .find(|name| resolver.is_formula(name.text))
        {
            return Err(resolver.fault(formula, "is a formula, which cannot be in a renaming"));
        }
        // The base's own renaming applies first.
        let composed =
            pairs.iter().map(|(old, new)| (old.text, *renaming.get(new.text).unwrap_or(&new.text)));
        renaming.extend(Vec::from_iter(composed));
        let found = file.modules.iter().find(|other| other.0.text == base.text);
        module = &found.ok_or_else(|| resolver.fault(*base, "is not a module"))?.1;
    }
    Err(resolver.fault(name, "is a renaming of itself"))
}

fn variable<'a>(
    resolver: &mut Resolver<'a>,
    declaration: &'a syntax::Variable<'a>,
    owner: usize,
    has_init_block: bool,
) -> Result<Variable> {
    let name = resolver.renamed(declaration.name);
    let mut bound =
        |ast| resolver.value(ast, Type::Int, "a variable's bound").map(|value| value as i32);
    let (ty, low, high) = match &declaration.domain {
        Domain::Bool => (Type::Bool, 0, 1),
        Domain::Unbounded => (Type::Int, i32::MIN, i32::MAX),
        Domain::Range(low, high) => (Type::Int, bound(low)?, bound(high)?),
    };
    let initial = match &declaration.initial {
        Some(_) if has_init_block => {
            return Err(resolver
                .fault(name, "has its own init, which a model with an init block may not have"));
        }
        Some(ast) => resolver.value(ast, ty, "an initial value")? as i32,
        None if matches!(declaration.domain, Domain::Unbounded) => 0,
        None => low,
    };
    if !(low..=high).contains(&initial) {
        return Err(resolver
            .fault(name, &format!("starts at {initial}, outside its range [{low}..{high}]")));
    }
    Ok(Variable { name: name.text.to_owned(), ty, low, high, initial, owner })
}

fn command<'a>(
    resolver: &mut Resolver<'a>,
    command: &'a syntax::Command<'a>,
    own: &Range<usize>,
    globals: usize,
) -> Result<Command> {
    let guard = resolver.typed(&command.guard, Type::Bool, "a guard")?;
    let mut updates = Vec::with_capacity(command.updates.len());
    for update in &command.updates {
        let weight = match &update.weight {
            Some(ast) => resolver.typed(ast, Type::Real, "a probability or rate")?,
            None => Expr::constant(1.0, Type::Real),
        };
        let mut assignments: Vec<(usize, Expr)> = Vec::with_capacity(update.assignments.len());
        for (name, ast) in &update.assignments {
            let (number, ty) = resolver.variable(*name)?;
            let objection = match number < globals {
                true if !command.action.text.is_empty() => {
                    Some("is global, and a command with an action may not change it")
                }
                false if !own.contains(&number) => Some("belongs to another module"),
                _ => assignments
                    .iter()
                    .any(|other| other.0 == number)
                    .then_some("is assigned twice in one update"),
            };
            if let Some(objection) = objection {
                return Err(resolver.fault(resolver.renamed(*name), objection));
            }
            assignments.push((number, resolver.typed(ast, ty, "the variable's new value")?));
        }
        updates.push(Update { weight, atom: None, assignments });
    }
    Ok(Command { at: command.action.at, guard, updates })
}

fn reward_item<'a>(
    resolver: &mut Resolver<'a>,
    item: &'a syntax::RewardItem<'a>,
    actions: &Actions,
) -> Result<RewardItem> {
    let action = item.action.map(|name| {
        actions.find(name.text).ok_or_else(|| resolver.fault(name, "is not an action"))
    });
    Ok(RewardItem {
        at: item.value.at,
        action: action.transpose()?,
        guard: resolver.typed(&item.guard, Type::Bool, "a guard")?,
        value: resolver.typed(&item.value, Type::Real, "a reward")?,
    })
}
