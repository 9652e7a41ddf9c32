//! The named sets of characters: `\w` and its kin, and all that `\p{…}` takes.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::reader::Flags;

/// Each class of POSIX, with its members in ASCII and in Unicode.
const POSIX: [(&str, &str, &str); 12] = [
    ("Lower", "a-z", r"\p{Lowercase}"),
    ("Upper", "A-Z", r"\p{Uppercase}"),
    ("Alpha", "a-zA-Z", r"\p{Alphabetic}"),
    ("Digit", "0-9", r"\p{Nd}"),
    ("Alnum", "a-zA-Z0-9", r"\p{Alphabetic}\p{Nd}"),
    ("Punct", "[:punct:]", r"\p{P}"),
    ("Graph", "!-~", r"^\s\p{Cc}\p{Cn}"),
    ("Print", r"\x20-~", r"^\p{Zl}\p{Zp}\p{Cc}\p{Cn}"),
    ("Blank", r"\x20\t", r"\t\p{Zs}"),
    ("Cntrl", "[:cntrl:]", r"\p{Cc}"),
    ("XDigit", "[:xdigit:]", r"\p{Nd}\p{Hex_Digit}"),
    ("Space", r"\x20\t-\r", r"\s"),
];

const IGNORABLE: &str = r"\x00-\x08\x0e-\x1b\x7f-\x9f\p{Cf}";

/// The tests of `java.lang.Character` and a few other names, each with its members and whether it has the ignorable ones too.
const JAVA: [(&str, &str, bool); 24] = [
    ("ASCII", r"\x00-\x7f", false),
    ("L1", r"\x00-\xff", false),
    ("LD", r"\p{L}\p{Nd}", false),
    ("all", r"\p{Any}", false),
    ("Cs", r"^\p{Any}", false),
    ("javaLowerCase", r"\p{Lowercase}", false),
    ("javaUpperCase", r"\p{Uppercase}", false),
    ("javaTitleCase", r"\p{Lt}", false),
    ("javaAlphabetic", r"\p{Alphabetic}", false),
    ("javaIdeographic", r"\p{Ideographic}", false),
    ("javaDigit", r"\p{Nd}", false),
    ("javaDefined", r"^\p{Cn}", false),
    ("javaLetter", r"\p{L}", false),
    ("javaLetterOrDigit", r"\p{L}\p{Nd}", false),
    ("javaSpaceChar", r"\p{Z}", false),
    ("javaWhitespace", r"\t-\r\x1c-\x1f[\p{Z}--[\xa0\x{2007}\x{202f}]]", false),
    ("javaISOControl", r"\p{Cc}", false),
    ("javaMirrored", r"\p{Bidi_Mirrored}", false),
    ("javaIdentifierIgnorable", "", true),
    ("javaJavaIdentifierStart", r"\p{L}\p{Nl}\p{Sc}\p{Pc}", false),
    ("javaJavaIdentifierPart", r"\p{L}\p{Nl}\p{Sc}\p{Pc}\p{Nd}\p{Mc}\p{Mn}", true),
    ("javaUnicodeIdentifierStart", r"\p{ID_Start}\x{2e2f}", false),
    ("javaUnicodeIdentifierPart", r"\p{ID_Continue}\x{2e2f}", true),
    ("LC", r"\p{LC}", false),
];

/// The blocks of Unicode that patterns commonly name. The regex crate has no table of them.
const BLOCKS: [(&str, u32, u32); 36] = [
    ("BasicLatin", 0, 0x7f),
    ("Latin1Supplement", 0x80, 0xff),
    ("LatinExtendedA", 0x100, 0x17f),
    ("LatinExtendedB", 0x180, 0x24f),
    ("IPAExtensions", 0x250, 0x2af),
    ("CombiningDiacriticalMarks", 0x300, 0x36f),
    ("Greek", 0x370, 0x3ff),
    ("GreekAndCoptic", 0x370, 0x3ff),
    ("Cyrillic", 0x400, 0x4ff),
    ("Armenian", 0x530, 0x58f),
    ("Hebrew", 0x590, 0x5ff),
    ("Arabic", 0x600, 0x6ff),
    ("Devanagari", 0x900, 0x97f),
    ("Bengali", 0x980, 0x9ff),
    ("Tamil", 0xb80, 0xbff),
    ("Thai", 0xe00, 0xe7f),
    ("Georgian", 0x10a0, 0x10ff),
    ("HangulJamo", 0x1100, 0x11ff),
    ("LatinExtendedAdditional", 0x1e00, 0x1eff),
    ("GeneralPunctuation", 0x2000, 0x206f),
    ("CurrencySymbols", 0x20a0, 0x20cf),
    ("Arrows", 0x2190, 0x21ff),
    ("MathematicalOperators", 0x2200, 0x22ff),
    ("MiscellaneousSymbols", 0x2600, 0x26ff),
    ("Dingbats", 0x2700, 0x27bf),
    ("CJKSymbolsAndPunctuation", 0x3000, 0x303f),
    ("Hiragana", 0x3040, 0x309f),
    ("Katakana", 0x30a0, 0x30ff),
    ("CJKUnifiedIdeographsExtensionA", 0x3400, 0x4dbf),
    ("CJKUnifiedIdeographs", 0x4e00, 0x9fff),
    ("HangulSyllables", 0xac00, 0xd7af),
    ("PrivateUseArea", 0xe000, 0xf8ff),
    ("HalfwidthAndFullwidthForms", 0xff00, 0xffef),
    ("Specials", 0xfff0, 0xffff),
    ("MiscellaneousSymbolsAndPictographs", 0x1_f300, 0x1_f5ff),
    ("Emoticons", 0x1_f600, 0x1_f64f),
];

/// The set of these members, which are in the syntax of the regex crate.
pub fn parsed(members: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(&format!("[{members}]")).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(set)) => Some(set),
        HirKind::Literal(only) => Some(ClassUnicode::new(
            str::from_utf8(&only.0).ok()?.chars().map(|it| ClassUnicodeRange::new(it, it)),
        )),
        _ => Some(ClassUnicode::empty()),
    }
}

/// The set of `\d`, `\h`, `\s`, `\v` or `\w`.
pub fn of_letter(letter: char, flags: Flags) -> ClassUnicode {
    let members = match letter {
        'h' => r"\t\x{180e}\p{Zs}",
        'v' => r"\n-\r\x85\x{2028}\x{2029}",
        _ if flags.unicode_classes => &format!(r"\{letter}"),
        'd' => "0-9",
        's' => r"\x20\t-\r",
        _ => "0-9A-Za-z_",
    };
    parsed(members).expect("these are valid")
}

/// The set of `\p{name}`.
pub fn named(name: &str, flags: Flags) -> Result<ClassUnicode, String> {
    let members = match name.split_once('=').map(|(key, value)| (key.to_ascii_lowercase(), value)) {
        Some((key, value)) if key == "blk" || key == "block" => return block(value),
        Some((key, value)) if key == "sc" || key == "script" => Some(format!(r"\p{{sc={value}}}")),
        Some((key, value)) if key == "gc" || key == "general_category" => listed(value, false),
        Some(_) => None,
        None if let Some(name) = name.strip_prefix("In") => return block(name),
        None if let Some(name) = name.strip_prefix("Is") => Some(of_unicode(name)),
        None => listed(name, flags.unicode_classes),
    };
    // Where case is ignored, a set of one case has the letters of every case.
    let members = members.map(|members| match &*members {
        _ if !flags.ignores_case => members,
        "a-z" | "A-Z" => "a-zA-Z".to_owned(),
        r"\p{gc=Lu}" | r"\p{gc=Ll}" | r"\p{gc=Lt}" => r"\p{LC}".to_owned(),
        r"\p{Lowercase}" | r"\p{Uppercase}" | r"\p{Lt}" => r"\p{Cased}".to_owned(),
        _ => members,
    });
    members
        .and_then(|it| parsed(&it))
        .ok_or_else(|| format!("there is no class of characters named `{name}`"))
}

/// The members for a name that needs no prefix.
fn listed(name: &str, in_unicode: bool) -> Option<String> {
    if let Some((_, ascii, unicode)) = POSIX.into_iter().find(|it| it.0 == name) {
        return Some(if in_unicode { unicode } else { ascii }.to_owned());
    }
    if let Some((_, members, with_ignorable)) = JAVA.into_iter().find(|it| it.0 == name) {
        return Some([members, if with_ignorable { IGNORABLE } else { "" }].concat());
    }
    let is_category = matches!(name.as_bytes(), [b'A'..=b'Z'] | [b'A'..=b'Z', b'a'..=b'z']);
    is_category.then(|| format!(r"\p{{gc={name}}}"))
}

/// The members for what follows `Is`: a property, a category or a script.
fn of_unicode(name: &str) -> String {
    match &*name.to_ascii_lowercase().replace('_', "") {
        "word" => r"\w".to_owned(),
        "titlecase" => r"\p{Lt}".to_owned(),
        "lowercase" => r"\p{Lowercase}".to_owned(),
        "uppercase" => r"\p{Uppercase}".to_owned(),
        "hexdigit" => r"\p{Nd}\p{Hex_Digit}".to_owned(),
        _ => {
            let posix = POSIX.into_iter().find(|it| it.0.eq_ignore_ascii_case(name));
            listed(posix.map_or(name, |it| it.0), true).unwrap_or_else(|| format!(r"\p{{{name}}}"))
        }
    }
}

fn block(name: &str) -> Result<ClassUnicode, String> {
    let plain = name.replace([' ', '_', '-'], "");
    let found = BLOCKS.into_iter().find(|it| it.0.eq_ignore_ascii_case(&plain));
    found
        .map(|(_, first, last)| range(first, last, Flags::default()))
        .ok_or_else(|| format!(r"the block `{name}` is not known; write its range, as in `[\u0530-\u058f]`"))
}

/// The characters with these codes, and their other case if the flags ask for it.
pub fn range(first: u32, last: u32, flags: Flags) -> ClassUnicode {
    let part = |low: u32, high: u32, moved_to: u32| {
        let (start, end) = (first.max(low), last.min(high));
        let moved = |code: u32| char::from_u32(code - low + moved_to);
        (start <= end).then(|| Some(ClassUnicodeRange::new(moved(start)?, moved(end)?))).flatten()
    };
    let mut set =
        ClassUnicode::new([part(0, 0xd7ff, 0), part(0xe000, 0x10_ffff, 0xe000)].into_iter().flatten());
    if flags.ignores_case && flags.unicode_case {
        set.case_fold_simple();
        // Java counts the dotted and dotless letters of Turkish as cases of `i`.
        let letters = ClassUnicode::new(['I', 'i', 'İ', 'ı'].map(|it| ClassUnicodeRange::new(it, it)));
        let mut shared = letters.clone();
        shared.intersect(&set);
        if !shared.ranges().is_empty() {
            set.union(&letters);
        }
    } else if flags.ignores_case {
        let [upper, lower] = ['A', 'a'].map(u32::from);
        let other_case = [part(upper, upper + 25, lower), part(lower, lower + 25, upper)];
        other_case.into_iter().flatten().for_each(|letters| set.push(letters));
    }
    set
}
