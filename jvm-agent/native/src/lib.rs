//! The native half of `Regular.java`.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use jni::EnvUnowned;
use jni::errors::{Error, LogErrorAndDefault};
use jni::objects::{JClass, JString};
use jni::sys::jint;
use tapfuzz_regular::Language;

/// An app may build patterns from its input, without end.
const REMEMBERED: usize = 256;

type Compiled = Arc<Option<Language>>;

static LANGUAGES: LazyLock<Mutex<HashMap<String, Compiled>>> = LazyLock::new(Mutex::default);

fn compiled(pattern: String) -> Compiled {
    let mut languages = LANGUAGES.lock().unwrap_or_else(PoisonError::into_inner);
    if languages.len() > REMEMBERED {
        languages.clear();
    }
    let entry = languages.entry(pattern);
    Arc::clone(entry.or_insert_with_key(|pattern| Arc::new(Language::new(pattern))))
}

/// The distance, or 0 if it is not known. A panic is caught, and gives 0 too.
#[unsafe(no_mangle)]
pub extern "system" fn Java_tapfuzz_runtime_Regular_measure<'call>(
    mut env: EnvUnowned<'call>,
    _: JClass<'call>,
    pattern: JString<'call>,
    text: JString<'call>,
) -> jint {
    env.with_env(|env| -> Result<jint, Error> {
        let (language, text) = (
            compiled(pattern.try_to_string(env)?),
            text.try_to_string(env)?,
        );
        let distance = Option::as_ref(&language).and_then(|language| language.distance(&text));
        Ok(distance.unwrap_or(0).cast_signed())
    })
    .resolve::<LogErrorAndDefault>()
}
