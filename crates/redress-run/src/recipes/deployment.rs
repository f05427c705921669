//! What shows that a CI job deploys, or tests what is deployed.

use redress_core::pattern;

#[derive(Default)]
pub struct Job {
    pub name: String,
    pub needs: Vec<String>,
    /// It deploys or is started apart from any change, or too little of it can be read to say that it does not.
    pub is_suspect: bool,
    /// One of its steps deploys. Those before that step are as good as any.
    pub has_deploying_step: bool,
}

/// Whether all that this job waits for, however indirectly, is known and deploys nothing.
pub fn is_clear(job: &Job, all: &[Job]) -> bool {
    let (mut waiting, mut seen): (Vec<&String>, Vec<&String>) = (job.needs.iter().collect(), Vec::new());
    while let Some(name) = waiting.pop() {
        match all.iter().find(|other| other.name == *name) {
            _ if seen.contains(&name) => continue,
            Some(needed) if !needed.is_suspect && !needed.has_deploying_step => waiting.extend(&needed.needs),
            _ => return false,
        }
        seen.push(name);
    }
    !job.is_suspect
}

/// For the name of a job, stage or action. `test-release` only tests an optimised build.
pub fn is_named(name: &str) -> bool {
    let deploying_word = pattern!(
        r"(?i)deploy|(^|[^a-z])(publish|rollout|promote|prod|production|staging|canary)($|[^a-z])|^(release|review)$"
    );
    deploying_word.is_match(name)
}

/// `prisma migrate deploy` and `pipenv install --deploy` only set tests up.
pub fn is_in(script: &str) -> bool {
    let deploying_command = pattern!(
        r"(?mx) (^|[;&|]) \s* (\w+=\S*\s+)* ((npx|bunx|sudo|(ba)?sh|node|python3?|make|just|task|npm|pnpm|yarn|run|exec)\s+)* (
            [\w./:-]*deploy[\w./:-]*(\s|$)
            | (serverless|sls|cdk|sam|sst|fly|flyctl|netlify|wrangler|firebase|gcloud|eb|cap|kamal)\s.*\bdeploy\b
            | kubectl\s.*\b(apply|rollout|set)\s | helm\s+(upgrade|install)\b | (terraform|tofu)\s.*\bapply\b
            | pulumi\s+up\b | vercel\b | ansible-playbook\b | (rsync|scp)\s.*\s[\w@.$\{\}-]+: | ssh\s
        )"
    );
    deploying_command.is_match(script)
}
