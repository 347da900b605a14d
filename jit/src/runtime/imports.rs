//! Finding, running and remembering modules.
//!
//! As in CPython, a module written in Rust comes first, then `sys.path`, then the library. A module of CPython's
//! library that ours lacks is refused, since an `ImportError` could send the program down another path.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Exception, raise};
use crate::builtins;
use crate::frontend::{self, MAX_SOURCE_BYTES};
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Args, List, Module, Tuple};
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

/// What the file names of embedded modules start with.
pub(super) const LIBRARY: &str = "<library>";

/// The public top-level modules of CPython 3.14 on Linux.
const CPYTHON_MODULES: &str = include_str!("../../lib/cpython-modules.txt");

/// A source file, or enough of it to show that it is too large.
pub fn read_source(path: &Path) -> io::Result<Vec<u8>> {
    let mut source = Vec::new();
    std::fs::File::open(path)?.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut source)?;
    Ok(source)
}

enum Origin {
    Native(fn(&mut Vm, Gc<Module>)),
    Embedded(&'static str, bool),
    File(PathBuf),
    /// A folder, and its `__init__.py` if it has one.
    Package(PathBuf, Option<PathBuf>),
}

impl Vm {
    /// The module with this full, dotted name.
    pub fn import(&mut self, name: &str) -> PyResult {
        self.try_import(name)?.ok_or_else(|| self.missing_module(name))
    }

    /// One of the library's modules that are ours alone, if it has been imported.
    pub fn loaded_private_module(&self, name: &str) -> Option<Value> {
        self.runtime.modules.lookup_text(name).filter(|module| is_private(name) && !module.is_none())
    }

    fn missing_module(&mut self, name: &str) -> Raised {
        let package = name.split('.').next().unwrap_or(name);
        let is_own = self
            .runtime
            .modules
            .lookup_text(package)
            .and_then(Value::cast)
            .is_some_and(|module| !self.is_library(module));
        if !is_own && CPYTHON_MODULES.split_whitespace().any(|known| known == package) {
            return self.unsupported(&format!("the module {name}"));
        }
        self.error(Exception::ModuleNotFoundError, &format!("No module named '{name}'"))
    }

    /// Whether a module stands in for one of CPython's.
    pub(super) fn is_library(&self, module: Gc<Module>) -> bool {
        let is_set = |name| module.globals.find(name).and_then(|variable| variable.load());
        let folders = is_set(Name::PATH).and_then(Value::cast::<List>);
        is_set(Name::FILE).is_none() && folders.is_none_or(|folders| folders.items().is_empty())
    }

    fn try_import(&mut self, name: &str) -> PyResult<Option<Value>> {
        if let Some(module) = self.runtime.modules.lookup_text(name) {
            return Ok(Some(module).filter(|module| !module.is_none()));
        }
        self.check_stack()?;
        let (parent, last) = match name.rsplit_once('.') {
            Some((parent, last)) => (Some(self.import(parent)?), last),
            None => (None, name),
        };
        if let Some(module) = self.runtime.modules.lookup_text(name) {
            return Ok(Some(module));
        }
        let (owner, folders) =
            parent.map_or((self.runtime.sys.into(), self.names.intern("path")), |parent| (parent, Name::PATH));
        let folders = self.find_attribute(owner, folders)?.map(|folders| self.collect(folders)).transpose()?;
        let Some(origin) = find(name, last, folders.map_or(&[], |folders| folders.items())) else { return Ok(None) };
        let module = self.load(name, origin)?;
        if let Some(parent) = parent {
            let last = self.names.intern(last);
            self.set_attribute(parent, last, module)?;
        }
        Ok(Some(module))
    }

    fn load(&mut self, name: &str, origin: Origin) -> PyResult {
        let module = self.new_module(name);
        let key = self.register_module(module)?;
        let (file, folders) = match &origin {
            Origin::Native(_) | Origin::Embedded(_, false) => (None, None),
            Origin::Embedded(_, true) => (None, Some(Vec::new())),
            Origin::File(file) => (Some(file), None),
            Origin::Package(folder, file) => (file.as_ref(), Some(vec![self.string(&folder.to_string_lossy())])),
        };
        let package = if folders.is_some() { name } else { name.rsplit_once('.').map_or("", |(parent, _)| parent) };
        let package = self.string(package);
        self.set_global(module, Name::PACKAGE, package);
        if let Some(folders) = folders {
            let folders = List::new(&mut self.heap, &folders);
            self.set_global(module, Name::PATH, folders.into());
        }
        let result = match (&origin, file) {
            (Origin::Native(fill), _) => {
                fill(self, module);
                Ok(())
            }
            (Origin::Embedded(source, _), _) => {
                self.run_module(module, source.as_bytes(), &format!("{LIBRARY}/{name}.py"))
            }
            (_, Some(file)) => match read_source(file) {
                Ok(source) => self.run_file(module, &source, file),
                Err(error) => raise!(self, ImportError, "cannot read {}: {error}", file.display()),
            },
            (_, None) => Ok(()),
        };
        if result.is_err() {
            self.runtime.modules.remove(self, key)?;
        }
        result.map(|()| self.runtime.modules.lookup_text(name).unwrap_or(module.into()))
    }

    /// Puts a module in `sys.modules`, and gives its key.
    pub(super) fn register_module(&mut self, module: Gc<Module>) -> PyResult {
        let key = self.name_string(module.name);
        self.runtime.modules.insert(self, key, module.into()).map(|()| key)
    }

    pub(super) fn run_file(&mut self, module: Gc<Module>, source: &[u8], path: &Path) -> PyResult<()> {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let file = self.string(&path.to_string_lossy());
        self.set_global(module, Name::FILE, file);
        self.run_module(module, source, &path.to_string_lossy())
    }

    pub fn run_module(&mut self, module: Gc<Module>, source: &[u8], file: &str) -> PyResult<()> {
        let code = frontend::translate(self, source, file, module).map_err(|error| {
            let place = [self.string(file), Value::size(error.line as usize), Value::NONE, Value::NONE];
            let arguments = [self.string(&error.message), Tuple::new(&mut self.heap, &place).into()];
            self.error_with(Exception::SyntaxError, &arguments)
        })?;
        let (body, outer) =
            (self.make_function(code, &[]), std::mem::replace(&mut self.runtime.current_module, module));
        let result = self.call(body, Args::new(&[]));
        self.runtime.current_module = outer;
        result.map(drop)
    }

    pub(super) fn import_relative(&mut self, importer: Gc<Module>, name: &str, level: u32) -> PyResult {
        if level == 0 {
            return self.import(name);
        }
        let package = self.find_attribute(importer.into(), Name::PACKAGE)?.and_then(Value::as_str).unwrap_or_default();
        if package.is_empty() {
            return raise!(self, ImportError, "attempted relative import with no known parent package");
        }
        match package.rsplitn(level as usize, '.').nth(level as usize - 1) {
            Some(base) if name.is_empty() => self.import(base),
            Some(base) => self.import(&format!("{base}.{name}")),
            None => raise!(self, ImportError, "attempted relative import beyond top-level package"),
        }
    }

    pub(super) fn import_from(&mut self, module: Value, name: Name) -> PyResult {
        let own = module.cast::<Module>();
        if let Some(value) = own.and_then(|module| module.globals.find(name)?.load()) {
            return Ok(value);
        }
        let (owner, text) = (own.map(|module| self.name_text(module.name)).unwrap_or_default(), self.name_text(name));
        let is_package = own.is_some_and(|module| module.globals.find(Name::PATH).is_some());
        if is_package && let Some(submodule) = self.try_import(&format!("{owner}.{text}"))? {
            return Ok(submodule);
        }
        if let Some(value) = self.find_attribute(module, name)? {
            return Ok(value);
        }
        let file = self.find_attribute(module, Name::FILE)?.and_then(Value::as_str).unwrap_or("unknown location");
        raise!(self, ImportError, "cannot import name '{text}' from '{owner}' ({file})")
    }

    pub(super) fn import_all(&mut self, importer: Gc<Module>, module: Value) -> PyResult<()> {
        let library = module.cast::<Module>().filter(|&module| self.is_library(module));
        self.builtins.star_imported.extend(library.map(|library| library.name));
        let names: Vec<Name> = match (self.find_attribute(module, Name::ALL)?, module.cast::<Module>()) {
            (Some(listed), _) => {
                self.collect(listed)?.items().iter().map(|&name| self.attribute_name(name)).collect::<PyResult<_>>()?
            }
            (None, Some(module)) => module
                .globals
                .bound()
                .map(|(name, _)| name)
                .filter(|&name| !self.names.text(name).starts_with('_'))
                .collect(),
            (None, None) => return Err(self.unsupported("import * from an object that is not a module")),
        };
        names
            .into_iter()
            .try_for_each(|name| self.import_from(module, name).map(|value| self.set_global(importer, name, value)))
    }

    /// Calls one of the parts of the object model that are written in Python.
    pub(super) fn call_library(&mut self, function: &str, arguments: &[Value]) -> PyResult {
        let (model, name) = (self.import("_model")?, self.names.intern(function));
        self.call_method(model, name, arguments)
    }
}

fn is_private(name: &str) -> bool {
    name.starts_with('_') && builtins::source(name).is_some()
}

/// Where the module `name`, whose last part is `last`, comes from.
fn find(name: &str, last: &str, folders: &[Value]) -> Option<Origin> {
    let library = builtins::source(name).map(|(source, is_package)| Origin::Embedded(source, is_package));
    if let Some(fill) = builtins::native_module(name) {
        return Some(Origin::Native(fill));
    }
    if is_private(name) {
        return library;
    }
    let mut bare_folder = None;
    for folder in folders.iter().filter_map(|folder| folder.as_str()).map(Path::new) {
        let (package, file) = (folder.join(last), folder.join(format!("{last}.py")));
        let initialiser = package.join("__init__.py");
        if initialiser.is_file() {
            return Some(Origin::Package(package, Some(initialiser)));
        } else if file.is_file() {
            return Some(Origin::File(file));
        } else if bare_folder.is_none() && package.is_dir() {
            bare_folder = Some(Origin::Package(package, None));
        }
    }
    library.or(bare_folder.filter(|_| !CPYTHON_MODULES.split_whitespace().any(|known| known == name)))
}
