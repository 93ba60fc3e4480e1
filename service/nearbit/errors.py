"""Every error that a user can meet, each with its stable code and HTTP status."""

from typing import ClassVar


class NearbitError(Exception):
    """A message says what to do, and never holds a key, a password or a document's text."""

    code: ClassVar[str] = "internal_error"
    status: ClassVar[int] = 500


class InvalidJson(NearbitError):
    code, status = "invalid_json", 400


class InvalidRequest(NearbitError):
    code, status = "invalid_request", 422


class InvalidFilter(NearbitError):
    code, status = "invalid_filter", 422


class InvalidDocument(NearbitError):
    code, status = "invalid_document", 422


class LimitExceeded(NearbitError):
    code, status = "limit_exceeded", 422


class BodyTooLarge(NearbitError):
    code, status = "body_too_large", 413


class UnsupportedMediaType(NearbitError):
    code, status = "unsupported_media_type", 415


class Unauthorized(NearbitError):
    code, status = "unauthorized", 401


class Forbidden(NearbitError):
    code, status = "forbidden", 403


class RouteNotFound(NearbitError):
    code, status = "route_not_found", 404


class MethodNotAllowed(NearbitError):
    code, status = "method_not_allowed", 405


class CollectionNotFound(NearbitError):
    code, status = "collection_not_found", 404


class DocumentNotFound(NearbitError):
    code, status = "document_not_found", 404


class RequestTimeout(NearbitError):
    code, status = "request_timeout", 408


class HeadersTooLarge(NearbitError):
    code, status = "headers_too_large", 431


class SettingsConflict(NearbitError):
    code, status = "settings_conflict", 409


class ModelVersionConflict(NearbitError):
    code, status = "model_version_conflict", 409


class FitFailed(NearbitError):
    code, status = "fit_failed", 503


class Overloaded(NearbitError):
    code, status = "overloaded", 503


class NotReady(NearbitError):
    code, status = "not_ready", 503


class StoreUnavailable(NearbitError):
    code, status = "store_unavailable", 503


class StoreFull(NearbitError):
    code, status = "store_full", 507


class UnreadableCollection(NearbitError):
    """Stored data is damaged, or has a format that only a later release knows."""

    code, status = "unreadable_collection", 503
