from django.urls import path

from packs.trials.views import briefs, trials

pages = [
    path("packs/trials", trials.trial_list, name="trials"),
    path("packs/trials/<uuid:id>", trials.trial, name="trial"),
    path("packs/trials/<uuid:id>/result.json", trials.result, name="trial-result"),
    path("packs/<uuid:id>/try", trials.new_trial, name="new-trial"),
    path("packs/<uuid:id>/draft", briefs.draft_briefs, name="draft-briefs"),
    path("packs/briefs", briefs.brief_list, name="briefs"),
    path("packs/briefs/new", briefs.new_brief, name="new-brief"),
    path("packs/briefs/upload", briefs.upload_briefs, name="upload-briefs"),
    path("packs/briefs/<uuid:id>", briefs.brief, name="brief"),
]
