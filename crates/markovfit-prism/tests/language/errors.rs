//! Faulty programs give errors that show their place, and never a panic.

use markovfit_prism::{Constants, Property, Source};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::parse;

fn with_command(command: &str) -> String {
    format!(
        "dtmc global g:bool; formula loop = 1;\nmodule m x:[0..2] init 1;\n{command}\nendmodule module n y:bool; endmodule"
    )
}

#[test]
fn a_faulty_declaration_is_shown() {
    for (command, cause) in [
        ("[] x -> true;", "a guard must be a Boolean, but this is an integer"),
        ("[] true -> (x'=x/2);", "must be an integer, but this is a real number"),
        ("[] true -> (x'=0) & (x'=1);", "x is assigned twice"),
        ("[] true -> (y'=true);", "y belongs to another module"),
        ("[go] true -> (g'=true);", "g is global"),
        ("[] z>0 -> true;", "z is not declared"),
        ("[] true -> (x'=1)) ;", "expected \";\", but found \")\""),
        ("[] x%2=0 -> true;", "'%' has no meaning"),
        ("[] x<9999999999 -> true;", "32 bits"),
        ("[] mod(x)=0 -> true;", "mod takes 2 arguments"),
        ("x : bool;", "x is declared twice"),
        ("w : [3..2];", "outside its range"),
        ("w : [0..mod(1,0)];", "positive divisor"),
        ("w : clock;", "clocks are not supported"),
    ] {
        let message = parse(&with_command(command)).err().expect(command).to_string();
        assert!(
            message.starts_with("model.prism, line 3: ")
                && message.contains(cause)
                && message.contains(command),
            "{message}"
        );
    }
    for (text, cause) in [
        ("pta module m endmodule", "pta is not supported"),
        ("formula a = b; formula b = a; module m endmodule", "in terms of itself"),
        ("const N; module m x:[0..N]; endmodule", "--const N="),
        ("module a x:bool; endmodule module b = a [y=z] endmodule", "must rename the variable x"),
        ("module a = b [x=y] endmodule module b = a [y=x] endmodule", "renaming of itself"),
        ("module a x:bool init true; endmodule init true endinit", "its own init"),
        ("module a endmodule module b endmodule system a endsystem", "leaves out the module b"),
    ] {
        let message = parse(text).err().expect(text).to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn both_builders_name_the_command_and_the_state_of_a_fault() {
    for (command, cause) in [
        (
            "[] true -> (x'=x+1);",
            "x would become 3, outside its range [0..2], in state (g=false, x=2, y=false)",
        ),
        ("[] true -> 0.333333:true + 0.333333:true + 0.333333:true;", "sum to 0.99999"),
        ("[] true -> 2:true + -1:true;", "negative (-1)"),
        ("[] mod(5,x-1)=0 -> true;", "positive divisor, in state (g=false, x=1, y=false)"),
        ("[] true -> (x'=floor(1/(x-1)));", "32 bits"),
    ] {
        let program = parse(&with_command(command)).unwrap();
        for error in [program.explore().unwrap_err(), program.symbolic_size().unwrap_err()] {
            let message = error.to_string();
            assert!(
                message.contains("line 3: in this command of module m")
                    && message.contains(cause)
                    && message.contains(command),
                "{message}"
            );
        }
    }
    let unreachable =
        parse(&with_command("[] x=0 -> 0.5 : (x'=-1); [] x!=1 & mod(1,x-1)=0 -> true;")).unwrap();
    assert_eq!(unreachable.symbolic_size().unwrap(), unreachable.explore().unwrap().space.size());
}

#[test]
fn deep_nesting_is_refused() {
    const DEEP: usize = 100_000;
    let nest = |before: &str, inner: &str, after: &str| {
        format!("{}{inner}{}", before.repeat(DEEP), after.repeat(DEEP))
    };
    let expressions = [
        ("(", ")"),
        ("-", ""),
        ("!", ""),
        ("min(1,", ")"),
        ("x^", ""),
        ("", "/x"),
        ("x=0?1:", ""),
        ("", "=x"),
        ("(x+", ")"),
    ];
    let guards = expressions.map(|(before, after)| {
        with_command(&format!("[] {}=0 -> true;", nest(before, "x", after)))
    });
    let chain = |line: fn(usize) -> String| {
        (0..DEEP).map(line).collect::<String>() + "module m x:bool; [] f0=1 -> true; endmodule"
    };
    let others = [
        chain(|k| format!("formula f{k} = f{};", k + 1)),
        chain(|k| format!("const f{k} = f{};", k + 1)),
        (0..60).map(|k| format!("formula f{k} = f{0}+f{0};", k + 1)).collect::<String>()
            + "formula f60=x; module m x:[0..1]; endmodule",
        format!("module m endmodule system {} endsystem", nest("(", "m", ")")),
    ];
    for text in guards.iter().chain(&others) {
        let message = parse(text).err().expect("it is too deep").to_string();
        assert!(message.contains("400 deep") && message.len() < 600, "{message}");
    }
    let property = Source::new("p", nest("P>0 [ F ", "true", "]"));
    assert!(
        Property::parse(&property, None, &Constants::default())
            .unwrap_err()
            .to_string()
            .contains("400 deep")
    );

    let allowed = parse(&with_command(&format!(
        "[] {}x{}<0 -> true;",
        "min(x,".repeat(390),
        ")".repeat(390)
    )))
    .unwrap();
    assert_eq!(allowed.symbolic_size().unwrap(), allowed.explore().unwrap().space.size());
}

#[test]
fn random_edits_give_a_model_or_an_error() {
    let mut texts =
        vec![(include_str!("../../../../examples/leader.prism").to_owned(), Constants::default())];
    for (entry, program) in crate::corpus::entries("answers.json") {
        texts.push((
            program.source().text().to_owned(),
            entry["constants"].as_str().unwrap().parse().unwrap(),
        ));
    }
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(1);
    for (text, constants) in texts.iter().cycle().take(1500) {
        let mut words: Vec<&str> = text.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
        for _ in 0..rng.random_range(1..3) {
            let (place, other) =
                (rng.random_range(0..words.len()), rng.random_range(0..words.len()));
            words[place] = [words[other], words[other], "", "é", "2147483647 ", "-", "0", "\""]
                [rng.random_range(0..8)];
        }
        let outcome =
            markovfit_prism::Program::parse(Source::new("edited", words.concat()), constants)
                .and_then(|program| {
                    let size = program.explore_up_to(1000)?.space.size();
                    assert!(program.symbolic_size().map_or_else(
                        |error| error.kind() == markovfit_prism::ErrorKind::TooLarge,
                        |other| other == size
                    ));
                    Ok(())
                });
        assert!(outcome.err().is_none_or(|error| error.to_string().starts_with("edited")));
    }
}
