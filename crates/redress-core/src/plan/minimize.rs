//! Delta debugging: shrinks a set that has an effect to a small one that still has it.

use super::Step;

/// `items` are known to work together and come likeliest first. The result is a set that was seen
/// to work, in the same order, and is minimal unless `max_runs` ran out.
///
/// Each needed item is found by doubling and then halving a prefix, so a good guess costs one run
/// and a bad one about twice the logarithm of its place.
pub fn minimize<T: Clone>(
    items: &[T],
    max_runs: usize,
    mut works: impl FnMut(&[T]) -> Step<bool>,
) -> Step<Vec<T>> {
    let pick = |prefix: usize, needed: &[usize]| -> Vec<T> {
        (0..prefix).chain(needed.iter().rev().copied()).map(|index| items[index].clone()).collect()
    };
    let mut runs = 0;
    let mut attempt = |prefix: usize, needed: &[usize]| -> Step<Option<bool>> {
        runs += 1;
        if runs > max_runs { Ok(None) } else { works(&pick(prefix, needed)).map(Some) }
    };
    let mut needed: Vec<usize> = Vec::new();
    let mut enough = items.len();
    while enough > 0 {
        if !needed.is_empty() && attempt(0, &needed)? == Some(true) {
            break;
        }
        let mut too_few = 0;
        while too_few + 1 < enough {
            let prefix = (too_few * 2).max(1).min(too_few.midpoint(enough));
            match attempt(prefix, &needed)? {
                Some(true) => enough = prefix,
                Some(false) => too_few = prefix,
                None => return Ok(pick(enough, &needed)),
            }
        }
        enough -= 1;
        needed.push(enough);
    }
    // An item may have been needed only to hold up others that are gone by now.
    for index in (0..needed.len().saturating_sub(1)).rev() {
        let mut fewer = needed.clone();
        fewer.remove(index);
        if attempt(0, &fewer)? == Some(true) {
            needed = fewer;
        }
    }
    Ok(pick(0, &needed))
}

/// The first of `items` that works by itself, if it is found. `items` come likeliest first.
///
/// Growing slices are tried and the one that works is halved, so the runs together hold about as many
/// items as there are, where those of `minimize` repeat every likelier item.
pub fn single<T>(items: &[T], mut works: impl FnMut(&[T]) -> Step<bool>) -> Step<Option<&T>> {
    let (mut start, mut end) = (0, items.len());
    while start + 1 < end {
        let split = (start * 4).max(1).min(start.midpoint(end));
        if works(&items[start..split])? {
            end = split;
        } else {
            start = split;
        }
    }
    // What is left may only have been inferred to work.
    Ok(if start < end && works(&items[start..end])? { items.get(start) } else { None })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn finds_exactly_the_needed_items(needed in prop::collection::btree_set(0_usize..200, 1..4)) {
            let items: Vec<usize> = (0..200).collect();
            let found = minimize(&items, 60, |set| Ok(needed.iter().all(|item| set.contains(item))));
            prop_assert_eq!(found, Ok(needed.into_iter().collect::<Vec<_>>()));
        }

        #[test]
        fn one_item_is_found_in_linear_work(culprits in prop::collection::btree_set(0_usize..1000, 1..4)) {
            let (items, mut work): (Vec<usize>, usize) = ((0..1000).collect(), 0);
            let found = single(&items, |set| {
                work += set.len();
                Ok(set.iter().any(|item| culprits.contains(item)))
            });
            prop_assert_eq!(found, Ok(culprits.first()));
            prop_assert!(work <= items.len() + 10);
        }

        #[test]
        fn half_of_a_pair_is_not_taken_for_the_cause(one in 0_usize..50, other in 50_usize..100) {
            let items: Vec<usize> = (0..100).collect();
            prop_assert_eq!(single(&items, |set| Ok(set.contains(&one) && set.contains(&other))), Ok(None));
        }

        #[test]
        fn the_result_works_whatever_the_oracle_or_cap(salt: u64, max_runs in 0_usize..30) {
            let items: Vec<u64> = (1..=20).collect();
            let works = |set: &[u64]| set.len() == 20 || set.iter().fold(salt, |hash, item| hash.wrapping_mul(31) ^ item) % 3 == 0;
            let found = minimize(&items, max_runs, |set| Ok(works(set))).unwrap();
            prop_assert!(works(&found));
        }
    }
}
