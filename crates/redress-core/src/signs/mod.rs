//! What the evidence says about one failure, as typed signs. A sign is a fact; only the judge's table gives verdicts.
//!
//! A new sign is a variant of [`Sign`], a file here that finds it, and a row of that table or a weight on its scale.

mod announced_break;
mod announced_number;
mod announced_text;
mod application_crash;
mod broken_set_up;
mod broken_value;
mod changed_text;
mod data_race;
mod extended_text;
mod factor;
mod fails_on_old_code;
mod first_bad;
mod fixing_edit;
mod found;
mod gamble;
mod half_done;
mod hidden_lack;
mod lost_file;
mod missing_resource;
mod misspelt_variable;
mod miswritten_test;
mod moved_file;
mod near_miss;
mod new_leak;
mod order;
mod own_test;
mod page;
mod pre_existing;
mod purpose;
mod reading;
mod refactor;
mod refusal;
mod release;
mod removed_name;
mod reworded;
mod steadiness;
mod steadiness_at_base;
mod subject;
mod survey;
mod swap;
mod teardown;
mod topic;
mod typo;
mod unapplied_migration;
mod unexplained;
mod unknown_name;

pub(crate) use data_race::place as racing_place;
pub(crate) use factor::sides;
pub(crate) use found::{Found, brief};
pub(crate) use release::suspect as suspected_package;
use serde::Serialize;
pub(crate) use subject::Subject;
pub(crate) use survey::Survey;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sign {
    // Of chance, or of other tests.
    PassesAtTimes,
    OnlyInWorkingTree,
    OnlyInCopy,
    OnlyInReport,
    Polluted,
    NeedsAnotherTest,
    NewLeak,
    SuspectedLeak,
    NewRace,
    OldFlake,
    SteadyAtBase,
    Gamble,

    // Of what surrounds the test, or came before the change.
    DependsOnMachine,
    DependsOnLuck,
    NewDependence,
    Disturbed,
    LeaksOnImport,
    BrokenTeardown,
    FailsInTeardown,
    UncommittedData,
    UncommittedCode,
    NewRelease,
    SuspectedRelease,
    UnpinnedPackages,
    BrokenEarlier,
    TestEditedEarlier,
    HiddenLack,
    Expired,
    DataRace,
    RaceInTest,
    Rounding,
    NearMiss,

    // Of the machine.
    LacksResource,
    DeclaredDependency,
    OldNeed,
    NewNeed,
    AnnouncedNeed,
    EditedTestNeedsMore,
    MisspeltVariable,
    BrokenSetUp,
    CuredByMigration,
    UnappliedMigration,
    MigrationAndMore,

    // Of a test that is miswritten.
    Typo,
    CoinedSpelling,
    MiswrittenTest,
    UnknownName,
    OnlyTestsChanged,
    PromisedName,

    // Of which side moved.
    FailsAtBase,
    OnlyTestMoved,
    NewTestCrashes,
    FailsOnOldCode,

    // Of a slip.
    DoesNotLoad,
    ApplicationCrashes,
    ChangedCodeCrashes,
    UnboundName,
    Crashes,
    UnexpectedError,
    DegenerateValue,
    FixingEdit,
    UndoingEdit,
    OwnTestFails,
    LostFile,
    Refactor,
    Upkeep,
    Mends,
    AnnouncedForAnother,
    StillUsed,
    StillMentioned,
    Misspelt,
    PageFault,
    WrongElement,

    // Of intent.
    RemovedName,
    CleanRemoval,
    Reworded,
    RewordedAndMore,
    ReadsAsLabel,
    ElementFound,
    SameElement,
    LikeElement,
    Announced,
    AnnouncedNumber,
    NamesBothValues,
    NamesNewValue,
    NamesRemovedCode,
    CoversTheTest,
    BroadChange,
    AnnouncesADifference,
    AnnouncedRefusal,
    NewRefusal,
    OldInterface,
    ExpectsRemovedText,
    GetsAddedText,
    OnlyText,
    RewordedThroughout,
    MovedFile,
    ExtendedText,

    /// It is always found, and says what is known when no other sign decides.
    Unexplained,
}

impl Sign {
    pub fn name(self) -> String {
        serde_json::to_value(self).ok().and_then(|name| Some(name.as_str()?.to_owned())).unwrap_or_default()
    }
}

/// Every sign that the evidence has for this failure.
pub(crate) fn collect(subject: &Subject<'_>) -> Vec<Found> {
    let alone = [
        announced_number::find,
        broken_set_up::find,
        data_race::find,
        first_bad::find,
        hidden_lack::find,
        near_miss::find,
        release::find,
        release::find_unpinned,
        teardown::find,
        fails_on_old_code::find,
        fixing_edit::find,
        gamble::find,
        lost_file::find,
        misspelt_variable::find,
        miswritten_test::find,
        moved_file::find,
        new_leak::find,
        order::find,
        own_test::find,
        page::find,
        pre_existing::find,
        refactor::find,
        steadiness::find,
        steadiness_at_base::find,
        unapplied_migration::find,
        unexplained::find,
    ];
    let with_details = [
        application_crash::find,
        factor::find,
        missing_resource::find,
        removed_name::find,
        reworded::find,
        typo::find,
        unknown_name::find,
    ];
    let of_intent = [
        announced_break::find,
        broken_value::find,
        changed_text::find,
        extended_text::find,
        purpose::find,
        refusal::find,
        topic::find,
    ];
    let mut found: Vec<Found> = alone.iter().filter_map(|find| find(subject)).collect();
    found.extend(with_details.iter().flat_map(|find| find(subject)));
    if let Some(reading) = reading::Reading::of(subject) {
        found.extend(of_intent.iter().flat_map(|find| find(&reading)));
    }
    found
}
