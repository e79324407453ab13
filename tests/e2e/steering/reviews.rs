//! `review`, for a branch that anyone wrote.

use subcrew_tests::world::World;

use super::implemented;

fn with_branch() -> World {
    let world = World::new();
    world.git(&["switch", "-qc", "feature"]);
    world.commit("sum.py", "def sum(a, b):\n    return a - b\n");
    world.git(&["switch", "-q", "main"]);
    world
}

#[test]
fn findings_stand_on_their_lines_and_nothing_is_changed() {
    let world = with_branch();
    let branches = world.git(&["for-each-ref", "refs/heads"]);
    world.agent(r"spec*) printf -- '- HIGH sum.py:2 it subtracts\nVERDICT: REJECT\n' ;;");
    let shown = world.subcrew(&["review", "feature"]).exits(1);
    shown.says("2 |     return a - b").says("it subtracts");
    let found = world
        .subcrew(&["review", "feature", "--json"])
        .exits(1)
        .json();
    assert_eq!(found["findings"][0]["path"], "sum.py");
    assert_eq!(found["findings"][0]["line"], 2);
    assert!(implemented(&world).is_empty());
    assert_eq!(world.git(&["for-each-ref", "refs/heads"]), branches);
}

#[test]
fn a_good_branch_is_approved_against_a_spec_and_a_red_one_is_not() {
    let world = with_branch();
    world.write("spec.md", "Subtract two numbers.\n");
    let review = ["review", "feature", "--spec", "spec.md"];
    world.subcrew(&review).exits(0).says("Approved");
    let role = world.turns()[0].replace(' ', ".");
    assert!(
        world
            .prompt(&format!("{role}.1"))
            .contains("Subtract two numbers.")
    );

    world.configure("check = 'test ! -e sum.py || { echo wrong sum; false; }'");
    world.subcrew(&review).exits(1).says("wrong sum");
    world.subcrew(&["review", "main"]).exits(2);
    world
        .subcrew(&["review", "no-such-branch"])
        .exits(2)
        .says("no-such-branch");
}
