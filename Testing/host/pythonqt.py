"""Slicer's `qt` module, which is PythonQt, imitated over PyQt5.

It may refuse what PythonQt allows, and never the other way round. test_pythonqt.py checks that.
"""

import inspect
import traceback

from PyQt5 import QtCore, QtGui, QtWidgets, sip

slot_errors = []
"""PythonQt prints and swallows an exception in a slot. The tests fail on any that lands here."""

_wrapper_classes = {}


def unwrap(value):
    if isinstance(value, Wrapper):
        if sip.isdeleted(value._object):
            raise ValueError("Trying to use a destroyed object")
        return value._object
    return value._qt_class if isinstance(value, _WrapperType) else value


def wrap(value):
    if isinstance(value, list):
        return tuple(map(wrap, value))
    if isinstance(value, dict):
        return {key: wrap(each) for key, each in value.items()}
    if not isinstance(value, QtCore.QObject):
        return value
    if "_wrapper" not in vars(value):
        value._wrapper = object.__new__(wrapper_class(type(value)))
        vars(value._wrapper)["_object"] = value
    return value._wrapper


def _positional_only(function):
    return lambda *arguments: wrap(function(*map(unwrap, arguments)))


def _as_slot(function, available):
    """PythonQt passes a plain function the arguments that it takes, and anything else all."""
    taken = available
    if inspect.isfunction(function) or inspect.ismethod(function):
        kinds = [parameter.kind for parameter in inspect.signature(function).parameters.values()]
        if inspect.Parameter.VAR_POSITIONAL not in kinds:
            taken = min(
                available, sum(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds)
            )

    def slot(*arguments):
        try:
            function(*map(wrap, arguments[:taken]))
        except Exception as error:
            slot_errors.append(error)
            traceback.print_exc()

    return slot


class _WrapperType(type):
    def __getattr__(cls, name):
        if name == "singleShot":
            return lambda delay, function: QtCore.QTimer.singleShot(delay, _as_slot(function, 0))
        if cls._qt_class.staticMetaObject.indexOfProperty(name) >= 0:
            raise AttributeError(f"The property {name} hides the static method of that name")
        member = getattr(cls._qt_class, name)
        return _positional_only(member) if inspect.isbuiltin(member) else member


class Wrapper(metaclass=_WrapperType):
    """Qt properties are attributes, methods take no keywords, and no new attribute can be set."""

    _qt_class = QtCore.QObject

    def __init__(self, *arguments):
        if "_qt_class" not in vars(type(self)):
            raise TypeError("The host can't run a Python subclass of a Qt class")
        created = vars(self)["_object"] = self._qt_class(*map(unwrap, arguments))
        created._wrapper = self

    def _property(self, name):
        meta = unwrap(self).metaObject()
        index = meta.indexOfProperty(name)
        return meta.property(index) if index >= 0 else None

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        declared = self._property(name)
        if declared:
            return wrap(declared.read(self._object))
        member = getattr(self._object, name)
        if isinstance(member, QtCore.pyqtBoundSignal):
            raise AttributeError(
                f'Connect to {name} by its signature, as in connect("clicked()", slot)'
            )
        return _positional_only(member) if callable(member) else member

    def __setattr__(self, name, value):
        declared = self._property(name)
        if declared is None:
            raise AttributeError(f"{name} does not exist on {self.className()}")
        if declared.typeName() in ("int", "double") and isinstance(value, str):
            raise AttributeError(f"{name} takes a number")
        convert = {"QString": str, "bool": bool, "int": int, "double": float}.get(
            declared.typeName(), unwrap
        )
        if not declared.write(self._object, convert(value)):
            raise AttributeError(f"{name} does not accept {value!r}")

    def className(self):
        return unwrap(self).metaObject().className()

    def _signal(self, signature):
        name, _, listed = signature.rstrip(")").partition("(")
        types = tuple(
            "PyQt_PyObject" if each.startswith("vtk") else each
            for each in listed.split(",")
            if each
        )
        if unwrap(self).metaObject().indexOfSignal(f"{name}({','.join(types)})") < 0:
            raise ValueError(f"{self.className()} has no signal {signature}")
        signal = getattr(self._object, name)
        return signal[types] if types else signal, len(types)

    def connect(self, signature, function):
        signal, count = self._signal(signature)
        slot = _as_slot(function, count)
        signal.connect(slot)
        vars(self._object).setdefault("_slots", []).append((signature, function, slot))
        return True

    def disconnect(self, signature, function):
        slots = vars(self._object).get("_slots", [])
        for connection in slots:
            if connection[:2] == (signature, function):
                self._signal(signature)[0].disconnect(connection[2])
                slots.remove(connection)
                return True
        return False


def wrapper_class(qt_class):
    if qt_class not in _wrapper_classes:
        _wrapper_classes[qt_class] = _WrapperType(
            qt_class.__name__, (Wrapper,), {"_qt_class": qt_class}
        )
    return _wrapper_classes[qt_class]


Signal = QtCore.pyqtSignal


def __getattr__(name):
    for module in (QtCore, QtGui, QtWidgets):
        if name.startswith("Q") and hasattr(module, name):
            found = getattr(module, name)
            return (
                wrapper_class(found)
                if isinstance(found, type) and issubclass(found, QtCore.QObject)
                else found
            )
    raise AttributeError(name)
