from django.urls import include, path

from workbench.erase import views as erasing
from workbench.measures.views import calibration
from workbench.retention.views import retention
from workbench.upkeep import views as upkeep
from workbench.views import (
    audit,
    backfills,
    conversations,
    digest,
    embeddings,
    goals,
    items,
    models,
    overview,
    purges,
    runs,
    served,
)

pages = [
    path("overview", overview.overview, name="overview"),
    path("overview/start", overview.start_extraction, name="start-extraction"),
    path("calibration", calibration, name="calibration"),
    path("knowledge", items.item_list, name="knowledge"),
    path("knowledge/new", items.new_item, name="new-item"),
    path("knowledge/<uuid:id>", items.item, name="item"),
    path("knowledge/<uuid:id>/edit", items.edit_item, name="edit-item"),
    path("knowledge/<uuid:id>/endorse", items.endorse_item, name="endorse"),
    path("knowledge/<uuid:id>/purge", purges.item, name="purge-item"),
    path("conversations/<uuid:id>/purge", purges.conversation, name="purge-conversation"),
    path("settings/members/<int:id>/purge", purges.person, name="purge-person"),
    path("maintenance", upkeep.maintenance, name="maintenance"),
    path("maintenance/gaps", upkeep.report_gap, name="report-gap"),
    path("maintenance/gaps/<slug:key>", upkeep.answer_gap, name="answer-gap"),
    path("served", served.delivery_list, name="served"),
    path("settings/log", audit.admin_log, name="audit"),
    path("settings/retention", retention, name="retention"),
    path("settings/erase", erasing.erase, name="erase"),
    path("settings/erase/<uuid:id>", erasing.erasure, name="erasure"),
    path("settings/digest", digest.digest, name="digest"),
    path("settings/models", models.model_list, name="models"),
    path("settings/models/<slug:name>", models.try_model, name="try-model"),
    path("settings/models/<slug:name>/edit", models.edit_model, name="edit-model"),
    path("settings/models/<slug:name>/remove", models.remove_model, name="remove-model"),
    path("settings/search", embeddings.embedding_model, name="embedding-model"),
    path("conversations", conversations.conversation_list, name="conversations"),
    path("conversations/<uuid:id>", conversations.conversation, name="conversation"),
    path("goals", goals.goal_list, name="goals"),
    path("goals/new", goals.new_goal, name="new-goal"),
    path("goals/<uuid:id>", goals.goal, name="goal"),
    path("goals/<uuid:id>/edit", goals.edit_goal, name="edit-goal"),
    path("goals/<uuid:id>/backfill", backfills.new_backfill, name="new-backfill"),
    # The address that version 0.1.0 printed after an import.
    path("goals/<uuid:id>/scan", backfills.new_backfill),
    path("goals/<uuid:id>/try", runs.new_dry_run, name="new-dry-run"),
    path("goals/backfills/<uuid:id>", backfills.backfill, name="backfill"),
    path("goals/dry-runs/<uuid:id>", runs.dry_run, name="dry-run"),
    path("goals/runs/<uuid:id>", runs.run, name="run"),
]

urlpatterns = [path("p/<slug:slug>/", include(pages))]
