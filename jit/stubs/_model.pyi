from lib._model import GenericAlias as GenericAlias
from lib._model import SimpleNamespace as SimpleNamespace
from lib._model import Union as Union
from lib._model import mappingproxy as mappingproxy
