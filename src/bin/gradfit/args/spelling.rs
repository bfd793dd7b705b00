//! The library's settings, as flags that can be pasted into a shell.

use gradfit::internal::base::settings::{
    COEFFICIENTS_CSV, MISSING_MARKERS, SAVE, STD_ERRORS, Setting, TO_JSON, Value,
};

pub fn as_flag(setting: Setting, value: Option<Value>) -> String {
    let name = match setting {
        COEFFICIENTS_CSV => "table".into(),
        MISSING_MARKERS => "na".into(),
        SAVE => return "`gradfit fit -o`".into(),
        TO_JSON => "json".into(),
        _ => setting.name().replace('_', "-"),
    };
    match value {
        None | Some(Value::Switch(true)) => format!("--{name}"),
        Some(Value::Switch(false)) => format!("--no-{name}"),
        Some(Value::Plain(kind)) if setting == STD_ERRORS && kind == "robust" => {
            "--robust-se".into()
        }
        Some(Value::Texts(texts)) => match shell_word(&texts.join(",")) {
            word if setting == MISSING_MARKERS && word.starts_with('-') => format!("--na={word}"),
            word => format!("--{name} {word}"),
        },
        Some(Value::Plain(value)) => format!("--{name} {value}"),
    }
}

fn shell_word(text: &str) -> String {
    let text = text.replace(char::is_control, "?");
    let is_plain = |c: char| c.is_alphanumeric() || "_-.,/".contains(c);
    match text.chars().all(is_plain) {
        true => text,
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use gradfit::internal::base::settings::{ALL, INTERCEPT, VERIFY};

    use super::*;

    #[test]
    fn every_setting_is_a_flag_of_some_command() {
        let cli = crate::Cli::command();
        let arguments = cli.get_subcommands().flat_map(|c| c.get_arguments());
        let flags: Vec<_> =
            (arguments.filter_map(|a| Some(format!("--{}", a.get_long()?)))).collect();
        for &setting in ALL.iter().filter(|&&setting| setting != SAVE) {
            let is_on_by_default = [INTERCEPT, VERIFY].contains(&setting);
            let flag = as_flag(setting, is_on_by_default.then_some(Value::Switch(false)));
            assert!(flags.contains(&flag), "{flag}");
        }
    }
}
