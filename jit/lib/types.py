"""Names for the builtin classes that have none."""

import sys

import _model


def _generate() -> object:
    yield


SimpleNamespace = _model.SimpleNamespace
GenericAlias = _model.GenericAlias
UnionType = _model.Union
MappingProxyType = _model.mappingproxy
FunctionType = LambdaType = type(_generate)
CodeType = type(_generate.__code__)
GeneratorType = type(_generate())
MethodType = type(SimpleNamespace().__repr__)
BuiltinFunctionType = type(len)
ModuleType = type(sys)
NoneType = type(None)
EllipsisType = type(...)
NotImplementedType = type(NotImplemented)
