from django.contrib.auth.views import LogoutView
from django.urls import include, path

from core.views import accounts, settings, signing_in

settings_pages = [
    path("auto-nominate", settings.auto_nominate, name="auto-nominate"),
    path("tokens", settings.token_list, name="tokens"),
    path("tokens/<uuid:id>/revoke", settings.revoke_token, name="revoke-token"),
    path("members", settings.members, name="members"),
    path("members/<uuid:id>", settings.member, name="member"),
]

urlpatterns = [
    path("", accounts.home, name="home"),
    path("sign-in", signing_in.sign_in, name="sign-in"),
    path("sign-in/<slug:secret>", signing_in.sign_in_link),
    path("sign-on", signing_in.sign_on, name="sign-on"),
    path("sign-on/callback", signing_in.sign_on_callback, name="sign-on-callback"),
    path("sign-on/link", signing_in.link_account, name="link-account"),
    path("sign-out", LogoutView.as_view(), name="sign-out"),
    path("password", signing_in.account, name="password"),
    path("projects", accounts.projects, name="projects"),
    path("join/<slug:secret>", accounts.join),
    path("p/<slug:slug>", accounts.project, name="project"),
    path("p/<slug:slug>/settings", settings.extraction, name="settings"),
    path("p/<slug:slug>/settings/", include(settings_pages)),
]
