//! What a line protects, going by its words.

use redress_core::pattern;
use redress_core::words::split_with_numbers as words;

/// The graver come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RiskKind {
    Tenant,
    Money,
    Permission,
    Signature,
    Authentication,
    Expiry,
    Redirect,
    /// A path, an address or an upload stays within what is allowed.
    Containment,
    Duplicate,
    Deletion,
    Limit,
    State,
    Transaction,
    Write,
    Message,
    Migration,
    Cache,
    Input,
}

/// Whether it compares whose something is with who is asking.
pub fn compares_owners(code: &str) -> bool {
    let owner = pattern!(concat!(
        r"\b(owner|author|creator|created by|tenant|org|organi[sz]ation|workspace|team|project",
        r"|account|customer|client|user|seller|buyer|submitter)( id| pk)?\s*$"
    ));
    let comparison = pattern!(r"([\w.?\[\]]+)(?:\s*[!=]==?\s*| is (?:not )?)([\w.?\[\]]+)");
    let wrapping = pattern!(r#"\.to(Hex)?String\(\)|\(\)|\b(String|str|int|Number)\(|['"]\]|\)"#);
    let code =
        wrapping.replace_all(code, "").replace("['", ".").replace("[\"", ".").replace(".equals(", " == ");
    comparison.captures_iter(&code).any(|found| {
        let is_value =
            |side: &str| !pattern!(r"^(None|null|undefined|[tT]rue|[fF]alse|\d+|not)$").is_match(side);
        let (left, right) = (words(&found[1]), words(&found[2]));
        let is_asker =
            |side: &str| pattern!(r"\b(user|current|session|auth|request|req|me|ctx)\b|^id$").is_match(side);
        // `User.id == user.id` looks one up, and says nothing of who may.
        !pattern!(r"^[A-Z]\w*\.(id|pk)$").is_match(&found[1])
            && is_value(&found[1])
            && is_value(&found[2])
            && (pattern!(r"\b(request|req|current|g) user$").is_match(&left) && !right.is_empty()
                || owner.is_match(&left)
                    && (is_asker(&right) || owner.is_match(&right) && right.ends_with(" id"))
                || owner.is_match(&right) && is_asker(&left))
    })
}

impl RiskKind {
    /// In the order of the kinds.
    pub const NAMES: [&str; 18] = [
        "ownership",
        "money",
        "permission",
        "signature",
        "authentication",
        "expiry",
        "redirect",
        "containment",
        "duplicate",
        "deletion",
        "limit",
        "state",
        "transaction",
        "write",
        "message",
        "migration",
        "cache",
        "input",
    ];

    /// Of a check with these words.
    pub(super) fn of(code: &str) -> Option<Self> {
        let words = words(code);
        let table = [
            (
                Self::Redirect,
                pattern!(
                    r"\b(netloc|safe (\w+ )?(redirect|url)|url has allowed host|(allow|open|valid(ate)?) redirect)\b"
                ),
            ),
            (
                Self::Containment,
                pattern!(concat!(
                    r"\b(traversal|common(path|prefix)|is relative to|ssrf|loopback|link local|private (ip|address|network)",
                    r"|(safe|valid\w*|allowed) (file ?names?|paths?|file types?|mime ?types?|(file )?extensions?)",
                    r"|starts ?with (\w+ ){0,2}(root|base (dir|path))|outside (of )?(the )?(\w+ )?(root|directory|folder))\b"
                )),
            ),
            (
                Self::Expiry,
                pattern!(r"\b(expir\w*|max age|exp|nbf|iat|leeway|ttl|not before|too old|immature)\b"),
            ),
            (
                Self::Signature,
                pattern!(
                    r"\b(signature|h?mac|digest|timing safe|constant time|csrf|xsrf|checksum|nonce|unsign(cookie)?|unsigned \w+ valid|same origin|code (verifier|challenge)|tamper\w*|verify sig\w*)\b"
                ),
            ),
            (
                Self::Permission,
                pattern!(concat!(
                    r"\b(permissions?|perms?|roles?|is (\w+ ){0,2}(admin|superuser|staff|owner|manager|member|blocked)|superuser",
                    r"|authori[sz]e\w*|forbidden|403|privileges?|scopes?|access (denied|level|allowed|granted)|has access",
                    r"|readonly|rw|(can|may) (admin|list|view|edit|update|delete|create|manage|access|read|write|transfer)",
                    r"|allowed (hosts?|origins?)|owns|is (author|creator|moderator|private|public)",
                    r"|(admin|moderator)s?( (and|or|not|in|only|required|access)|\s*$)|(only|an) admins?",
                    r"|(in|includes) (\w+ )?(members|owners|collaborators)|(members|owners|collaborators) (includes|filter))\b"
                )),
            ),
            (
                Self::Authentication,
                pattern!(concat!(
                    r"\b(auth|authenticat\w*|unauthori[sz]ed|401|passwords?|passphrases?|credentials?|logged in|login|user session",
                    r"|sign(ed)? in|api key|bearer|jwt|token|is active|inactive|is anonymous|t?otp|2fa|mfa|issuer",
                    r"|audience|secret|banned|suspended|revoked|(black|block|deny)list\w*|lock(ed)? ?out|magic link|(allowed|whitelisted) ips?)\b"
                )),
            ),
            (
                Self::Duplicate,
                pattern!(
                    r"\b(already|duplicate\w*|idempoten\w*|409|conflict|use a different|is taken|replay\w*)\b"
                ),
            ),
            (
                Self::Money,
                pattern!(
                    r"\b(price|amount|balance|payments?|refund\w*|charge|discount|coupon|invoice|funds|credits?|subscriber|402|stock)\b"
                ),
            ),
            (
                Self::Limit,
                pattern!(
                    r"\b(rate ?limit\w*|throttl\w*|quota|429|too many|too large|413|max (allowed|(file|upload|body) size)|token bucket|limit (reached|exceeded)|\w+ limit|(pro|paid|free) plan|paywall)\b"
                ),
            ),
            (
                Self::State,
                pattern!(concat!(
                    r"\b(status|state) (?:[a-z]+ )?(paid|pending|closed|cancel+ed|shipped|draft|published",
                    r"|approved|archived|locked|completed)\b"
                )),
            ),
        ];
        let is_rate =
            pattern!(r"\b(token bucket|429|rate ?limit\w*|limit (reached|exceeded))\b").is_match(&words);
        let found = table.into_iter().find(|(_, pattern)| pattern.is_match(&words)).map(|(kind, _)| kind);
        if compares_owners(code) {
            Some(Self::Tenant)
        } else if pattern!(r#"['"]\.\./?['"]"#).is_match(code) {
            Some(Self::Containment)
        } else if pattern!(r#"(?i)(next|redirect|return)\w*\.startswith\(['"]/"#).is_match(code) {
            Some(Self::Redirect)
        } else if is_rate {
            Some(Self::Limit)
        } else {
            found
        }
    }

    /// It stands between a stranger and what is not theirs.
    pub fn is_security(self) -> bool {
        self <= Self::Expiry && self != Self::Money
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}
