//! Plans that order a failing test in one task and its code in later ones.
//!
//! Every head of a run must pass the check, so such a test cannot be merged before its code. It is
//! moved behind the code, and the briefs on both sides say so.

mod notes;
mod roles;

use std::{collections::HashMap, mem, sync::Arc};

use crate::{PlanError, Task, draft::Draft, limits, order::WIDEST_JOIN};
use roles::{Reach, Role};

/// How many files of tests a task with code gains at most.
const MOST_SHARED_TESTS: usize = 32;

/// Tasks that are written from a failing test up to the last task of its code.
struct Group {
    /// In their order.
    tasks: Vec<usize>,
    /// The tests among them, and the tasks that run those tests.
    moved: Vec<usize>,
    code: Vec<usize>,
}

/// Moves each failing test behind its code: in `graph`, which has what each task waits for, and in
/// the draft's list of tasks. `order` is topological, and stays so.
pub fn move_tests(
    draft: &mut Draft,
    graph: &mut Vec<Vec<usize>>,
    order: &mut Vec<usize>,
) -> Result<(), PlanError> {
    let roles = roles::of(&draft.tasks);
    if !roles
        .iter()
        .any(|role| matches!(role, Role::FailingTest(_)))
    {
        return Ok(());
    }
    // The written order tells best what belongs together, unless a task waits for a later one.
    if (graph.iter().enumerate()).all(|(task, on)| on.iter().all(|&on| on < task)) {
        order.sort_unstable();
    }
    let groups = groups(&draft.tasks, &roles, order);
    notes::write(draft, &roles, &groups);
    rewire(draft, &groups, graph)?;
    for group in &groups {
        share_updated_tests(&mut draft.tasks, group);
        let keys = group.code.iter().map(|&at| draft.tasks[at].key.clone());
        let keys: Arc<[String]> = keys.collect();
        // Phases run one after another, so the tests join that of their code.
        let phase = group
            .code
            .last()
            .and_then(|&at| draft.tasks[at].phase.clone());
        for &at in &group.moved {
            let task = &mut draft.tasks[at];
            (task.moved_behind, task.phase) = (keys.clone(), phase.clone());
        }
    }
    *order = with_tests_moved(order, &groups);
    let listed = with_tests_moved(&Vec::from_iter(0..order.len()), &groups);
    renumber(draft, &listed, graph, order);
    Ok(())
}

/// The code now comes first and breaks the old assertions, so its tasks declare those tests too. No plan
/// says which of them will, and tasks that declare one file do not run side by side.
fn share_updated_tests(tasks: &mut [Task], group: &Group) {
    let moved = group.moved.iter().map(|&at| &tasks[at]);
    let files = moved
        .filter(|task| roles::updates_a_test(task))
        .flat_map(|task| &task.files);
    let files = files
        .filter(|file| roles::is_test_file(file))
        .take(MOST_SHARED_TESTS);
    let files: Vec<_> = files.cloned().collect();
    for &at in &group.code {
        for file in &files {
            if !tasks[at].files.contains(file) {
                tasks[at].files.push(file.clone());
            }
        }
    }
}

fn groups(tasks: &[Task], roles: &[Role], order: &[usize]) -> Vec<Group> {
    let (mut groups, mut rest) = (Vec::new(), order);
    let is_open = |at: usize| tasks[at].is_open();
    while let Some((&first, after)) = rest.split_first() {
        let (Role::FailingTest(reach), true) = (roles[first], is_open(first)) else {
            rest = after;
            continue;
        };
        let (within, beyond) = rest.split_at(extent(tasks, roles, rest, reach));
        rest = beyond;
        let is_code = |&at: &usize| roles[at] == Role::Code && is_open(at);
        let Some(last) = within.iter().rposition(is_code) else {
            continue;
        };
        let members = within[..=last].iter().copied();
        let follows_code = |&at: &usize| {
            is_open(at) && matches!(roles[at], Role::FailingTest(_) | Role::RunsTests)
        };
        groups.push(Group {
            moved: members.clone().filter(follows_code).collect(),
            code: members.clone().filter(is_code).collect(),
            tasks: members.collect(),
        });
    }
    groups
}

/// How many of `rest`, which starts with a failing test, may hold that test's code.
///
/// No plan says which task makes which test pass. A test that comes late does no harm, while one that
/// comes early fails, so in doubt the code reaches further.
fn extent(tasks: &[Task], roles: &[Role], rest: &[usize], reach: Reach) -> usize {
    let Some(start) = rest.iter().position(|&at| roles[at] == Role::Code) else {
        return rest.len();
    };
    let phase = &tasks[rest[start]].phase;
    if roles::is_polish(&tasks[rest[start]]) && tasks[rest[0]].phase != *phase {
        return start;
    }
    let ends = |pair: &[usize]| {
        let (before, task, role) = (&tasks[pair[0]], &tasks[pair[1]], roles[pair[1]]);
        match reach {
            Reach::NextTest => {
                task.phase != *phase
                    || matches!(role, Role::FailingTest(_) | Role::RunsTests)
                    || roles::makes_tests_pass(before) && !roles::makes_tests_pass(task)
            }
            Reach::Phase => task.phase != *phase,
            Reach::Feature => task.phase != before.phase && roles::is_polish(task),
            Reach::Fix => matches!(role, Role::FailingTest(_)),
        }
    };
    let end = rest[start..].windows(2).position(ends);
    end.map_or(rest.len(), |end| start + end + 1)
}

/// Those of `tasks` that no other of them waits for directly.
fn last_of(tasks: &[usize], graph: &[Vec<usize>]) -> Vec<usize> {
    let mut awaited: Vec<_> = tasks.iter().flat_map(|&at| &graph[at]).collect();
    awaited.sort_unstable();
    let is_last = |at: &&usize| awaited.binary_search(at).is_err();
    tasks.iter().filter(is_last).copied().collect()
}

fn rewire(draft: &Draft, groups: &[Group], graph: &mut [Vec<usize>]) -> Result<(), PlanError> {
    let mut group_of = vec![None; graph.len()];
    let mut ends = Vec::new();
    for (number, group) in groups.iter().enumerate() {
        group
            .tasks
            .iter()
            .for_each(|&at| group_of[at] = Some(number));
        ends.push(rewire_group(draft, group, graph)?);
    }
    // What came after the code came after its tests too, and still does.
    for (task, on) in graph.iter_mut().enumerate() {
        let passed = on.iter().filter_map(|&on| group_of[on]);
        let mut passed: Vec<_> = passed
            .filter(|&group| Some(group) != group_of[task])
            .collect();
        passed.sort_unstable();
        passed.dedup();
        on.extend(passed.into_iter().flat_map(|group| &ends[group]));
    }
    Ok(())
}

/// Returns the tasks that the group now ends with.
fn rewire_group(
    draft: &Draft,
    group: &Group,
    graph: &mut [Vec<usize>],
) -> Result<Vec<usize>, PlanError> {
    // A task that waited for a moved one now waits for what that one waited for.
    let mut in_its_place = HashMap::<usize, Vec<usize>>::new();
    let (mut moved, mut stays, mut edges) = (group.moved.iter().peekable(), Vec::new(), 0);
    for &task in &group.tasks {
        let replaced = |on| {
            in_its_place
                .get(on)
                .map_or(std::slice::from_ref(on), Vec::as_slice)
        };
        let mut on: Vec<_> = graph[task].iter().flat_map(replaced).copied().collect();
        edges += on.len();
        limits::dependencies(edges, draft.places[task])?;
        on.sort_unstable();
        on.dedup();
        if moved.next_if_eq(&&task).is_some() {
            in_its_place.insert(task, on);
        } else {
            graph[task] = on;
            stays.push(task);
        }
    }
    // Each unbroken run of moved tasks keeps its own order, and follows the code and the runs before it.
    let mut last = narrowed(last_of(&stays, graph), graph);
    let is_moved = |task: &usize| in_its_place.contains_key(task);
    for run in group.tasks.split(|task| !is_moved(task)) {
        if !run.is_empty() {
            run.iter().for_each(|&task| graph[task].extend(&last));
            last = narrowed(last_of(run, graph), graph);
        }
    }
    Ok(last)
}

/// Where many tasks would each wait for many, the last of those waits for the rest and stands for them.
fn narrowed(mut tasks: Vec<usize>, graph: &mut [Vec<usize>]) -> Vec<usize> {
    if tasks.len() > WIDEST_JOIN {
        let last = tasks.split_off(tasks.len() - 1);
        graph[last[0]].extend(mem::replace(&mut tasks, last));
    }
    tasks
}

/// `list`, with each group's moved tasks right behind the last of its code.
fn with_tests_moved(list: &[usize], groups: &[Group]) -> Vec<usize> {
    let mut is_moved = vec![false; list.len()];
    let mut behind = HashMap::new();
    for group in groups {
        group.moved.iter().for_each(|&at| is_moved[at] = true);
        behind.extend(group.code.last().map(|&code| (code, &group.moved)));
    }
    let with_followers = |at: &'_ usize| {
        let followers = behind.get(at).into_iter().flat_map(|moved| moved.iter());
        [*at].into_iter().chain(followers.copied())
    };
    let staying = list.iter().filter(|&&at| !is_moved[at]);
    staying.flat_map(with_followers).collect()
}

/// Puts the draft's tasks in the order of `listed`.
fn renumber(draft: &mut Draft, listed: &[usize], graph: &mut Vec<Vec<usize>>, order: &mut [usize]) {
    let mut new_place = vec![0; listed.len()];
    for (place, &at) in listed.iter().enumerate() {
        new_place[at] = place;
    }
    draft.places = listed.iter().map(|&at| draft.places[at]).collect();
    draft.tasks = listed
        .iter()
        .map(|&at| mem::take(&mut draft.tasks[at]))
        .collect();
    *graph = listed.iter().map(|&at| mem::take(&mut graph[at])).collect();
    for at in graph.iter_mut().flatten().chain(order) {
        *at = new_place[*at];
    }
}
